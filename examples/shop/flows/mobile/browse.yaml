appId: com.example.shop
---
- launchApp
- tapOn: { id: product-vase }
- assertVisible: { id: name, text: Stem vase }
- assertVisible: { id: price, text: '\$32\.00' }
