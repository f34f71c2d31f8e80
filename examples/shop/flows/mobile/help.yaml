appId: com.example.shop
---
- launchApp
- scrollUntilVisible:
    element: { id: open-help }
- tapOn: { id: open-help }
- tapOn: { id: topic-returns }
- assertVisible: "Yes, within 30 days."
