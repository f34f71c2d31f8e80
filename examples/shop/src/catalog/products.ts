import data from "./products.json";

export type Product = {
  id: string;
  name: string;
  /** In cents. */
  price: number;
  color: string;
  /** Width and height of the drawing, as parts of its frame. */
  shape: number[];
  about: string;
};

export const products: Product[] = data;
