export const paymentMethods = [
  { id: "card", name: "card" },
  { id: "wallet", name: "Wallet" },
];
