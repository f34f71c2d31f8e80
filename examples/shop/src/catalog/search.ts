import { products, type Product } from "./products";

export function search(query: string): Product[] {
  const wanted = query.trim().toLowerCase();
  return products.filter((product) => product.name.toLowerCase().includes(wanted));
}
