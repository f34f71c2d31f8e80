export { Button } from "./button";
export { Field } from "./field";
export { Card, Row, Screen } from "./layout";
export { Price, formatPrice } from "./price";
export { colors, text } from "./theme";
