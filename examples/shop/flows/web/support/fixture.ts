import { test as base, chromium } from "@playwright/test";
import { Shop } from "./shop";

export { expect } from "@playwright/test";

function fromWarden(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run this flow with \`warden e2e web --flows ID\``);
  return value;
}

/** Each test gets the shop, freshly loaded in the browser that warden leased. */
export const test = base.extend<{ shop: Shop }>({
  shop: async ({}, use) => {
    const browser = await chromium.connectOverCDP(fromWarden("WARDEN_CDP_URL"));
    // A page of Playwright's own would close with the test and leave warden a blank screenshot.
    const page = browser.contexts()[0]?.pages()[0];
    if (!page) throw new Error("the leased browser has no page");
    await page.goto(fromWarden("SHOP_URL"));
    await use(new Shop(page));
    // This only disconnects: the browser is warden's.
    await browser.close();
  },
});
