appId: com.example.shop
---
# Launches the app and ends on the cart, with one PRODUCT in it.
- launchApp
- tapOn: { id: "product-${PRODUCT}" }
- tapOn: { id: add-to-cart }
- tapOn: { id: open-cart }
