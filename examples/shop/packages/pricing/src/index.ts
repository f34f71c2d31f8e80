export { FREE_SHIPPING_FROM } from "./shipping";
export { totalsFor, type Totals } from "./totals";
