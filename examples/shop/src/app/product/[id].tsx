import { Redirect, useLocalSearchParams } from "expo-router";
import { Text } from "react-native";
import { changeQuantity } from "@/cart/store";
import { Picture } from "@/catalog/picture";
import { products } from "@/catalog/products";
import { Button, Price, Row, Screen, text } from "@/ui";

export default function ProductDetails() {
  const { id } = useLocalSearchParams<{ id: string }>();
  const product = products.find((candidate) => candidate.id === id);
  if (!product) return <Redirect href="/" />;
  return (
    <Screen testID="details">
      <Picture product={product} size={260} />
      <Row>
        <Text testID="name" style={text.title}>
          {product.name}
        </Text>
        <Price testID="price" cents={product.price} />
      </Row>
      <Text style={text.body}>{product.about}</Text>
      <Button testID="add-to-cart" label="Add to cart" onPress={() => changeQuantity(product, 1)} />
    </Screen>
  );
}
