import { router } from "expo-router";
import { Pressable, StyleSheet, Text } from "react-native";
import { colors } from "@/ui";
import { useCart } from "./store";

export function CartLink() {
  const count = useCart().reduce((sum, line) => sum + line.quantity, 0);
  return (
    <Pressable testID="open-cart" role="link" onPress={() => router.push("/cart")} style={styles.link}>
      <Text style={styles.label}>{`Cart (${count})`}</Text>
    </Pressable>
  );
}

const styles = StyleSheet.create({
  link: { paddingHorizontal: 16, paddingVertical: 8 },
  label: { fontSize: 16, fontWeight: "600", color: colors.accent },
});
