import { router } from "expo-router";
import { Text } from "react-native";
import { CartLine } from "@/cart/cart-line";
import { useCart } from "@/cart/store";
import { Summary } from "@/cart/summary";
import { Button, Screen, text } from "@/ui";

export default function Cart() {
  const lines = useCart();
  if (lines.length === 0) {
    return (
      <Screen testID="empty-cart">
        <Text style={text.body}>Your cart is empty.</Text>
      </Screen>
    );
  }
  return (
    <Screen testID="cart">
      {lines.map((line) => (
        <CartLine key={line.product.id} line={line} />
      ))}
      <Summary />
      <Button testID="open-checkout" label="Check out" onPress={() => router.push("/checkout")} />
    </Screen>
  );
}
