import { Option } from "commander";
import { commaList } from "./invocation.js";

const known = new WeakMap<Option, readonly string[]>();

/** An option that takes some of these values, with commas between. Its command checks them, and a shell completes them. */
export function listOption(flags: string, description: string, choices: readonly string[]): Option {
  const option = new Option(flags, description).argParser<string[]>(commaList);
  known.set(option, choices);
  return option;
}

export function listChoicesOf(option: Option): readonly string[] | undefined {
  return known.get(option);
}
