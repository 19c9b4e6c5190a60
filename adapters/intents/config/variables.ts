import { existsSync } from "node:fs";
import { parse } from "dotenv";
import { readText } from "../../../infra/user-files.js";
import { isObject } from "../../../proto/fields.js";
import type { Variables } from "../credentials.js";

/** The environment, and behind it a .env file, which is never copied into the environment. */
export async function variablesFrom(dotEnv: string): Promise<Variables> {
  const inFile = new Map(Object.entries(existsSync(dotEnv) ? parse(await readText(dotEnv, 1024 * 1024)) : {}));
  return (name) => process.env[name] || inFile.get(name);
}

type Path = readonly (string | number)[];

/**
 * Fills in `${NAME}` and `${NAME:-default}` in the strings of parsed YAML, so that a value can add no structure.
 * `$$` is a dollar sign. A credential stays a reference, until it is dispatched.
 */
export function expand(value: unknown, variables: Variables, missing: (name: string, path: Path) => void): unknown {
  function at(item: unknown, path: Path): unknown {
    if (Array.isArray(item)) return item.map((one, place) => at(one, [...path, place]));
    if (isObject(item)) {
      // A key with nothing after it, as when its lines are commented out, is a key left out.
      const entries = Object.entries(item).filter(([, one]) => one !== null);
      return Object.fromEntries(
        entries.map(([key, one]) => [key, key === "credential" ? one : at(one, [...path, key])]),
      );
    }
    if (typeof item !== "string") return item;
    return item.replace(/\$\$|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (_, name?: string, fallback?: string) => {
      const found = name === undefined ? "$" : variables(name) || fallback;
      if (found === undefined) missing(name ?? "", path);
      return found ?? "";
    });
  }
  return at(value, []);
}
