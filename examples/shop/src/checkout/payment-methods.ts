export const paymentMethods = [{ id: "card", name: "card" }];
