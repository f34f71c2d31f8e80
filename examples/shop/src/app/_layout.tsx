import { Stack } from "expo-router";
import { CartLink } from "@/cart/cart-link";
import { colors } from "@/ui";

const headerRight = () => <CartLink />;

export default function Layout() {
  return (
    <Stack screenOptions={{ headerTintColor: colors.ink, headerStyle: { backgroundColor: colors.card } }}>
      <Stack.Screen name="index" options={{ title: "Shop", headerRight }} />
      <Stack.Screen name="product/[id]" options={{ title: "Product", headerRight }} />
      <Stack.Screen name="cart" options={{ title: "Cart" }} />
      <Stack.Screen name="checkout" options={{ title: "Checkout" }} />
      <Stack.Screen name="thanks" options={{ title: "Order placed" }} />
      <Stack.Screen name="help" options={{ title: "Help" }} />
    </Stack>
  );
}
