import { expect, test } from "./support/fixture";

test("a help topic opens to its answer", async ({ shop }) => {
  await shop.tap("open-help");
  await shop.tap("topic-returns");
  await expect(shop.get("answer")).toHaveText("Yes, within 30 days.");
});
