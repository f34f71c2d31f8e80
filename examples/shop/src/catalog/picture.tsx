import { StyleSheet, View } from "react-native";
import type { Product } from "./products";

export function Picture({ product, size }: { product: Product; size: number }) {
  const [width = 0, height = 0] = product.shape.map((part) => part * size);
  const foot = Math.min(width, height) * 0.7;
  return (
    <View style={[styles.frame, { minWidth: size, height: size, backgroundColor: `${product.color}26` }]}>
      <View style={{ width: width * 1.12, height: size / 18, borderRadius: size, backgroundColor: product.color }} />
      <View
        style={{ width, height, borderBottomLeftRadius: foot, borderBottomRightRadius: foot, backgroundColor: `${product.color}cc` }}
      />
    </View>
  );
}

const styles = StyleSheet.create({
  frame: { alignItems: "center", justifyContent: "center", borderRadius: 12 },
});
