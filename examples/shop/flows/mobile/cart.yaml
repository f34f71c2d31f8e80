appId: com.example.shop
---
- runFlow:
    file: subflows/start-cart.yaml
    env: { PRODUCT: bowl }
- assertVisible: { id: total, text: '\$31\.00' }
- tapOn: { id: more-bowl }
- assertVisible: { id: shipping, text: Free }
