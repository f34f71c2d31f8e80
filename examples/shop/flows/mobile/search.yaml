appId: com.example.shop
---
- launchApp
- tapOn: { id: search }
- inputText: bowl
- assertVisible: { id: product-bowl }
- assertNotVisible: { id: product-mug }
