import { StyleSheet, TextInput, type TextInputProps } from "react-native";
import { colors } from "./theme";

export function Field({ label, ...input }: TextInputProps & { label: string }) {
  return (
    <TextInput
      aria-label={label}
      placeholder={label}
      placeholderTextColor={colors.muted}
      autoCorrect={false}
      style={styles.field}
      {...input}
    />
  );
}

const styles = StyleSheet.create({
  field: {
    padding: 14,
    borderWidth: 1,
    borderRadius: 12,
    borderColor: colors.line,
    backgroundColor: colors.card,
    fontSize: 16,
    color: colors.ink,
  },
});
