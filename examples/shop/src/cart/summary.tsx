import { FREE_SHIPPING_FROM, totalsFor } from "@shop/pricing";
import { Text } from "react-native";
import { Card, Price, Row, formatPrice, text } from "@/ui";
import { useCart } from "./store";

export function Summary() {
  const { subtotal, shipping, total } = totalsFor(useCart());
  return (
    <Card>
      <Amount testID="subtotal" label="Subtotal" cents={subtotal} />
      <Amount testID="shipping" label="Shipping" cents={shipping} />
      <Amount testID="total" label="Total" cents={total} />
      {shipping > 0 && (
        <Text testID="shipping-hint" style={text.muted}>
          {`Add ${formatPrice(FREE_SHIPPING_FROM - subtotal)} more for free shipping.`}
        </Text>
      )}
    </Card>
  );
}

function Amount({ label, ...price }: { testID: string; label: string; cents: number }) {
  return (
    <Row>
      <Text style={text.body}>{label}</Text>
      <Price {...price} />
    </Row>
  );
}
