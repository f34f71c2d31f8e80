import type { Locator, Page } from "@playwright/test";

/** The app as the flows see it, by testID. */
export class Shop {
  constructor(readonly page: Page) {}

  /** Screens lower in the stack stay in the page, hidden, and may repeat a testID. */
  get(testID: string): Locator {
    return this.page.getByTestId(testID).filter({ visible: true });
  }

  async tap(testID: string) {
    await this.get(testID).click();
  }

  /** Goes from the catalog to the cart with one of this product in it. */
  async startCartWith(product: string) {
    await this.tap(`product-${product}`);
    await this.tap("add-to-cart");
    await this.tap("open-cart");
  }
}
