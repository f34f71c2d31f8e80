import { router } from "expo-router";
import { useState } from "react";
import { Pressable, Text } from "react-native";
import { Picture } from "@/catalog/picture";
import { search } from "@/catalog/search";
import { Button, Card, Field, Price, Row, Screen, text } from "@/ui";

export default function Catalog() {
  const [query, setQuery] = useState("");
  const found = search(query);
  return (
    <Screen testID="catalog">
      <Field testID="search" label="Search pottery" value={query} onChangeText={setQuery} />
      {found.map((product) => (
        <Pressable key={product.id} testID={`product-${product.id}`} role="link" onPress={() => router.push(`/product/${product.id}`)}>
          <Card>
            <Row>
              <Picture product={product} size={64} />
              <Text style={[text.body, { flex: 1 }]}>{product.name}</Text>
              <Price cents={product.price} />
            </Row>
          </Card>
        </Pressable>
      ))}
      {found.length === 0 && (
        <Text testID="no-results" style={text.muted}>
          Nothing matches that search.
        </Text>
      )}
      <Button testID="open-help" label="Help" quiet onPress={() => router.push("/help")} />
    </Screen>
  );
}
