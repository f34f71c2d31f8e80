// Amounts are in cents.
export const FREE_SHIPPING_FROM = 5000;
const FLAT_RATE = 600;

export function shippingFor(subtotal: number): number {
  return subtotal >= FREE_SHIPPING_FROM ? 0 : FLAT_RATE;
}
