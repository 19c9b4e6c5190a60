import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import { usage } from "./invocation.js";

/** Commander keeps the last value of an option that is given twice. This refuses any repeat that would lose one. */
export function refuseLostValues(command: Command): void {
  for (const option of command.options) {
    if (!option.required && !option.optional) continue;
    const given: unknown[] = [];
    // Commander's own listener came first, so the value is already the new one.
    command.on(`option:${option.name()}`, () => {
      const value: unknown = command.getOptionValue(option.attributeName());
      if (!given.every((earlier) => keeps(value, earlier)))
        throw usage(
          `${option.long} is given more than once, and takes one value. Give it once, or run the command for each.`,
        );
      given.push(value);
    });
  }
  command.commands.forEach(refuseLostValues);
}

function keeps(value: unknown, earlier: unknown): boolean {
  return isDeepStrictEqual(
    Array.isArray(value) && Array.isArray(earlier) ? value.slice(0, earlier.length) : value,
    earlier,
  );
}
