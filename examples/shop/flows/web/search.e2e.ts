import { expect, test } from "./support/fixture";

test("search narrows the catalog", async ({ shop }) => {
  await shop.get("search").fill("BOWL");
  await expect(shop.get("product-bowl")).toBeVisible();
  await expect(shop.get("product-mug")).toBeHidden();
  await shop.get("search").fill("teapot");
  await expect(shop.get("no-results")).toBeVisible();
});
