import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "flows/web",
  testMatch: "*.e2e.ts",
  // Playwright empties this folder at the start, so runs side by side each need their own.
  outputDir: `${process.env.WARDEN_OUT_DIR ?? ".warden"}/playwright`,
  // Each run has one leased browser; warden does the sharding and the retries.
  workers: 1,
  forbidOnly: true,
  reporter: "list",
});
