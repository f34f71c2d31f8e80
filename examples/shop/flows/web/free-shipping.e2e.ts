import { expect, test } from "./support/fixture";

test("shipping is free from $50", async ({ shop }) => {
  await shop.startCartWith("bowl");
  await expect(shop.get("shipping-hint")).toHaveText("Add $25.00 more for free shipping.");
  await shop.tap("more-bowl");
  await expect(shop.get("subtotal")).toHaveText("$50.00");
  await expect(shop.get("shipping")).toHaveText("Free");
});
