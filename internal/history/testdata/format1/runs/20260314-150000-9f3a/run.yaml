id: 20260314-150000-9f3a
startedAt: "2026-03-14T15:00:00.000Z"
durationMs: 9000
status: failed
exitCode: 1
cancelled: false
machine: ci-mac-1
variants: {platform: ios}
labels: {pr: "42"}
env: {API_TOKEN: "***"}
fromEnvironment:
  variables: [HOME]
  secrets: [API_TOKEN]
  overrides: [{path: e2e.mobile.retry, from: --config, value: "1"}]
ports: {WARDEN_PORT_0: 8091}
selected: [mobile/checkout]
suite:
  name: mobile
  path: mobile
  kind: parallel
  children: [{name: checkout, path: mobile/checkout, kind: command, tags: [smoke]}]
tests:
  - path: mobile/checkout
    status: passed
    startedAt: "2026-03-14T15:00:01.000Z"
    startedAfterMs: 1000
    durationMs: 7000
    log: checkout.2.log
    artifacts: [checkout.png]
    reason: imports src/price.ts
    warden:
      flow: checkout
      optional: true
      flaky: true
      reasons: [{kind: import, file: src/price.ts, chain: [src/Cart.tsx, src/price.ts], detail: total}]
      attempts:
        - {device: iPhone 17, udid: u1, worker: 0, try: 0, pass: 0, outcome: failed, exitCode: 1, startedAfterMs: 1000, durationMs: 3000,
           log: checkout.1.log, outDir: out, screenshot: checkout.png, deviceLog: device.log, videos: [checkout.mp4]}
        - {device: iPhone 17, udid: u1, worker: 0, try: 1, pass: 0, outcome: passed, exitCode: 0, startedAfterMs: 4000, durationMs: 4000, log: checkout.2.log}
  - {path: mobile/login, status: passed, cached: true, warden: {flow: login}}
  - {path: mobile/search, status: aborted, warden: {flow: search, note: no device was left}}
services: [{name: serve, status: stopped, log: serve.log}]
junit: junit.xml
analysis: {text: The simulator ran out of disk, author: ci, at: "2026-03-14T16:00:00.000Z"}
warden:
  version: 1
  command: e2e
  suite: mobile
  platform: ios
  rerun: [e2e, mobile, --platform, ios]
  commit: 5d41402abc4b2a76b9719d911017c592aa000000
  branch: main
  base: origin/main
  changed: [src/price.ts, README.md]
  unreached: [README.md]
  shard: {index: 1, count: 2, selection: 0a1b2c}
  error: no device was left
  warnings: [one import did not resolve]
