import { shippingFor } from "./shipping";

/** Amounts are in cents. */
export type Totals = { subtotal: number; shipping: number; total: number };

export function totalsFor(lines: readonly { product: { price: number }; quantity: number }[]): Totals {
  const subtotal = lines.reduce((sum, line) => sum + line.product.price * line.quantity, 0);
  const shipping = shippingFor(subtotal);
  return { subtotal, shipping, total: subtotal + shipping };
}
