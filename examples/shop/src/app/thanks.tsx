import { router, useLocalSearchParams } from "expo-router";
import { Text } from "react-native";
import { Button, Card, Screen, text } from "@/ui";

export default function Thanks() {
  const { address, method } = useLocalSearchParams<{ address: string; method: string }>();
  return (
    <Screen testID="thanks">
      <Card>
        <Text style={text.title}>Thank you</Text>
        <Text testID="receipt" style={text.body}>
          {`Paid with ${method}. On its way to ${address}.`}
        </Text>
      </Card>
      <Button testID="keep-shopping" label="Keep shopping" onPress={() => router.dismissTo("/")} />
    </Screen>
  );
}
