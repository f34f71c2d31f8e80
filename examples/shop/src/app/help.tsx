import { useState } from "react";
import { Pressable, Text } from "react-native";
import { Card, Screen, text } from "@/ui";

const topics = [
  { id: "delivery", question: "When will my order arrive?", answer: "In three to five working days." },
  { id: "returns", question: "Can I send something back?", answer: "Yes, within 30 days." },
  { id: "care", question: "Is it dishwasher safe?", answer: "Everything but the planter." },
];

export default function Help() {
  const [open, setOpen] = useState<string>();
  return (
    <Screen testID="help">
      {topics.map(({ id, question, answer }) => (
        <Card key={id}>
          <Pressable testID={`topic-${id}`} role="button" aria-expanded={open === id} onPress={() => setOpen(id)}>
            <Text style={text.strong}>{question}</Text>
          </Pressable>
          {open === id && (
            <Text testID="answer" style={text.muted}>
              {answer}
            </Text>
          )}
        </Card>
      ))}
    </Screen>
  );
}
