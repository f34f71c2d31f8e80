import { expect, test } from "./support/fixture";

test("an order needs an address, and empties the cart", async ({ shop }) => {
  await shop.startCartWith("cup");
  await shop.tap("open-checkout");
  await shop.tap("pay-card");
  await expect(shop.get("address-error")).toBeVisible();
  await expect(shop.get("total")).toHaveText("$18.00");
  await shop.get("address").fill("1 Kiln Lane");
  await shop.tap("pay-card");
  await expect(shop.get("receipt")).toHaveText("Paid with card. On its way to 1 Kiln Lane.");
  await shop.tap("keep-shopping");
  await expect(shop.get("open-cart")).toHaveText("Cart (0)");
});
