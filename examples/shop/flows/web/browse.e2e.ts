import { expect, test } from "./support/fixture";

test("a product's page shows its price and adds it to the cart", async ({ shop }) => {
  await shop.tap("product-vase");
  await expect(shop.get("name")).toHaveText("Stem vase");
  await expect(shop.get("price")).toHaveText("$32.00");
  await shop.tap("add-to-cart");
  await expect(shop.get("open-cart")).toHaveText("Cart (1)");
});
