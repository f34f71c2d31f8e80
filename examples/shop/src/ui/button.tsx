import { Pressable, StyleSheet, Text } from "react-native";
import { colors } from "./theme";

type Props = { testID: string; label: string; onPress: () => void; quiet?: boolean };

export function Button({ testID, label, onPress, quiet }: Props) {
  return (
    <Pressable testID={testID} role="button" onPress={onPress} style={[styles.button, quiet && styles.quiet]}>
      <Text style={[styles.label, quiet && styles.quietLabel]}>{label}</Text>
    </Pressable>
  );
}

const styles = StyleSheet.create({
  button: { alignItems: "center", padding: 15, borderRadius: 12, backgroundColor: colors.accent },
  quiet: { backgroundColor: colors.line },
  label: { fontSize: 16, fontWeight: "600", color: colors.card },
  quietLabel: { color: colors.ink },
});
