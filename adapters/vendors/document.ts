// Reads values out of a vendor's JSON. Whatever is absent or has another type reads as nothing.

export { objectIn, objectsIn, textIn } from "../../proto/loose-json.js";

export function countIn(value: unknown): number | undefined {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value < 2 ** 48 ? value : undefined;
}

/** The sum of the counts that are there, or nothing if none is. */
export function sumOf(...values: readonly unknown[]): number | undefined {
  const counts = values.flatMap((value) => countIn(value) ?? []);
  return counts.length > 0 ? counts.reduce((total, count) => total + count) : undefined;
}

/** Joins two paths, and does not repeat a version such as /v1 that ends one and starts the other. */
export function joinedOnce(base: string, asked: string): string {
  const version = /^\/v\d\w*(?=\/)/.exec(asked)?.[0];
  return `${version && base.endsWith(version) ? base.slice(0, -version.length) : base}${asked}` || "/";
}
