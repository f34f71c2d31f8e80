appId: com.example.shop
---
- runFlow:
    file: subflows/start-cart.yaml
    env: { PRODUCT: cup }
- tapOn: { id: open-checkout }
- tapOn: { id: address }
- inputText: 1 Kiln Lane
- pressKey: Enter
- tapOn: { id: pay-card }
- assertVisible: Paid with card. On its way to 1 Kiln Lane.
