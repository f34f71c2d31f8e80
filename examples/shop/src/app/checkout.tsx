import { router } from "expo-router";
import { useState } from "react";
import { Text } from "react-native";
import { emptyCart } from "@/cart/store";
import { Summary } from "@/cart/summary";
import { paymentMethods } from "@/checkout/payment-methods";
import { Button, Field, Screen, colors, text } from "@/ui";

export default function Checkout() {
  const [address, setAddress] = useState("");
  const [tried, setTried] = useState(false);
  const missing = address.trim() === "";

  function pay(method: string) {
    setTried(true);
    if (missing) return;
    router.dismissTo("/");
    router.push({ pathname: "/thanks", params: { address, method } });
    emptyCart();
  }

  return (
    <Screen testID="checkout">
      <Field testID="address" label="Delivery address" value={address} onChangeText={setAddress} />
      {tried && missing && (
        <Text testID="address-error" style={[text.muted, { color: colors.danger }]}>
          Enter a delivery address.
        </Text>
      )}
      <Summary />
      {paymentMethods.map(({ id, name }) => (
        <Button key={id} testID={`pay-${id}`} label={`Pay with ${name}`} onPress={() => pay(name)} />
      ))}
    </Screen>
  );
}
