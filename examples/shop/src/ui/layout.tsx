import type { PropsWithChildren } from "react";
import { ScrollView, StyleSheet, View } from "react-native";
import { colors } from "./theme";

export function Screen({ testID, children }: PropsWithChildren<{ testID: string }>) {
  return (
    <ScrollView testID={testID} style={styles.page} contentContainerStyle={styles.content} keyboardShouldPersistTaps="handled">
      {children}
    </ScrollView>
  );
}

export function Card({ children }: PropsWithChildren) {
  return <View style={styles.card}>{children}</View>;
}

export function Row({ children }: PropsWithChildren) {
  return <View style={styles.row}>{children}</View>;
}

const styles = StyleSheet.create({
  page: { backgroundColor: colors.page },
  content: { alignSelf: "center", width: "100%", maxWidth: 520, gap: 14, padding: 16, paddingBottom: 48 },
  card: { gap: 10, padding: 14, borderRadius: 14, backgroundColor: colors.card },
  row: { flexDirection: "row", alignItems: "center", justifyContent: "space-between", gap: 14 },
});
