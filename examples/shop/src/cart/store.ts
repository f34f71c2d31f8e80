import { useSyncExternalStore } from "react";
import type { Product } from "@/catalog/products";

export type Line = { product: Product; quantity: number };

// The cart lives in memory, so every launch and every pass of a flow starts empty.
let lines: readonly Line[] = [];
const listeners = new Set<() => void>();

function publish(next: readonly Line[]) {
  lines = next;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useCart(): readonly Line[] {
  return useSyncExternalStore(subscribe, () => lines);
}

/** Adds to a product's quantity; a line that reaches zero leaves the cart. */
export function changeQuantity(product: Product, by: number) {
  const isProduct = (line: Line) => line.product.id === product.id;
  const current = lines.some(isProduct) ? lines : [...lines, { product, quantity: 0 }];
  const changed = current.map((line) => (isProduct(line) ? { product, quantity: line.quantity + by } : line));
  publish(changed.filter((line) => line.quantity > 0));
}

export function emptyCart() {
  publish([]);
}
