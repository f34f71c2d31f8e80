import { StyleSheet } from "react-native";

export const colors = {
  page: "#f6f3ee",
  card: "#ffffff",
  line: "#e4ded4",
  ink: "#22201c",
  muted: "#6b655b",
  accent: "#1f6650",
  danger: "#b3261e",
};

export const text = StyleSheet.create({
  title: { fontSize: 26, fontWeight: "700", color: colors.ink },
  strong: { fontSize: 16, fontWeight: "600", color: colors.ink },
  body: { fontSize: 16, lineHeight: 23, color: colors.ink },
  muted: { fontSize: 14, lineHeight: 20, color: colors.muted },
});
