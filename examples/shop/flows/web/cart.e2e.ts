import { expect, test } from "./support/fixture";

test("the total follows the quantity", async ({ shop }) => {
  await shop.startCartWith("mug");
  await expect(shop.get("total")).toHaveText("$24.00");
  await shop.tap("more-mug");
  await expect(shop.get("total")).toHaveText("$42.00");
  await shop.tap("less-mug");
  await shop.tap("less-mug");
  await expect(shop.get("empty-cart")).toBeVisible();
});
