import { Pressable, StyleSheet, Text, View } from "react-native";
import { Picture } from "@/catalog/picture";
import { Card, Price, Row, colors, text } from "@/ui";
import { changeQuantity, type Line } from "./store";

export function CartLine({ line: { product, quantity } }: { line: Line }) {
  return (
    <Card>
      <Row>
        <Picture product={product} size={56} />
        <View style={styles.name}>
          <Text style={text.body}>{product.name}</Text>
          <Price cents={product.price * quantity} />
        </View>
        <Step testID={`less-${product.id}`} sign="−" onPress={() => changeQuantity(product, -1)} />
        <Text style={text.strong}>{quantity}</Text>
        <Step testID={`more-${product.id}`} sign="+" onPress={() => changeQuantity(product, 1)} />
      </Row>
    </Card>
  );
}

function Step({ sign, ...press }: { testID: string; sign: string; onPress: () => void }) {
  return (
    <Pressable role="button" style={styles.step} {...press}>
      <Text style={text.strong}>{sign}</Text>
    </Pressable>
  );
}

const styles = StyleSheet.create({
  name: { flex: 1, gap: 2 },
  step: { width: 36, height: 36, alignItems: "center", justifyContent: "center", borderRadius: 18, backgroundColor: colors.page },
});
