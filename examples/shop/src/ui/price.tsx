import { Text } from "react-native";
import { text } from "./theme";

export function formatPrice(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}

export function Price({ testID, cents }: { testID?: string; cents: number }) {
  return (
    <Text testID={testID} style={text.strong}>
      {cents === 0 ? "Free" : formatPrice(cents)}
    </Text>
  );
}
