// The log holds no content. Of an input or an output it keeps only facts: references and times, as "path=value".
import { isObject } from "../../../proto/fields.js";
import type { Fields } from "./capability.js";

export function factsOf(value: unknown, paths: readonly string[] = []): string[] {
  return paths.flatMap((path) => {
    const found = keysOf(path).reduce((at, key) => (isObject(at) ? at[key] : undefined), value);
    return [found].flat().flatMap((item) => (typeof item === "string" ? [`${path}=${item}`] : []));
  });
}

/** As much of the value as its facts hold. */
export function fromFacts(facts: readonly string[] = [], paths: readonly string[] = []): Fields {
  const value: Fields = {};
  for (const path of paths) {
    const items = facts.filter((fact) => fact.startsWith(`${path}=`)).map((fact) => fact.slice(path.length + 1));
    if (items.length > 0) put(value, keysOf(path), path.endsWith("[]") ? items : items[0]);
  }
  return value;
}

function keysOf(path: string): string[] {
  return path.replace(/\[\]$/, "").split(".");
}

function put(into: Fields, [key = "", ...rest]: readonly string[], item: unknown): void {
  const existing = into[key];
  const child = isObject(existing) ? existing : {};
  if (rest.length > 0) put(child, rest, item);
  into[key] = rest.length > 0 ? child : item;
}
