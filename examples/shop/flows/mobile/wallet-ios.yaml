appId: com.example.shop
---
# The word "ios" in this file's name keeps the flow off Android.
- runFlow:
    file: subflows/start-cart.yaml
    env: { PRODUCT: mug }
- tapOn: { id: open-checkout }
- tapOn: { id: address }
- inputText: 1 Kiln Lane
- pressKey: Enter
- tapOn: { id: pay-wallet }
- assertVisible: Paid with Wallet. On its way to 1 Kiln Lane.
