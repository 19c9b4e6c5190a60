// Reads values out of somebody else's JSON. Whatever is absent or has another type reads as nothing.
import { isObject } from "./fields.js";

export function objectIn(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

export function objectsIn(value: unknown): Record<string, unknown>[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function textIn(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}
