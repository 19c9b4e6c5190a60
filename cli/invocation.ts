import { type Command, InvalidArgumentError } from "commander";
import { type Home, locateHome } from "../infra/home.js";
import type { Verdict } from "../ledger/lifecycle/verdict.js";
import { LedgerError } from "../proto/errors.js";
import { printJson, printLines } from "./output/terminal.js";
import { isStandIn, outOfSandbox } from "./sandboxed.js";

/** What every command gets, beside its own options. */
export interface Invocation<Options> {
  readonly home: Home;
  readonly json: boolean;
  readonly options: Options;
  readonly args: readonly string[];
  /** Prints `document` under --json, and otherwise the lines for a person. */
  print(document: unknown, lines: () => readonly string[]): void;
}

/** Adapts a command's function to commander. What it returns is the exit code. */
export function handler<Options>(
  run: (invocation: Invocation<Options>) => unknown,
  { worksInSandbox = false } = {},
): (this: Command) => Promise<void> {
  return async function (this: Command) {
    const options = this.optsWithGlobals<Options & { home?: string; json?: boolean }>();
    const json = options.json ?? false;
    const exitCode = await run({
      get home() {
        // A script's unset variable must not fall back to the real home.
        if (options.home === "") throw usage("--home is empty. Name a folder.");
        const home = locateHome(options.home);
        if (!worksInSandbox && isStandIn(home)) throw new LedgerError("ledger_unavailable", outOfSandbox);
        return home;
      },
      json,
      options,
      args: this.args,
      print: (document, lines) => (json ? printJson(document) : printLines(lines())),
    });
    if (typeof exitCode === "number") process.exitCode = exitCode;
  };
}

export const exitCodes: Record<Verdict, number> = { verified: 0, fail_closed: 1, partial: 3 };

/** An option parser for counts and indexes. */
export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number.");
}

/** An option parser for comma-separated values. The option may be repeated. */
export function commaList(text: string, earlier: readonly string[] | true = []): string[] {
  if (earlier === true) throw new InvalidArgumentError("It was already given with no list. Choose one form.");
  return [
    ...earlier,
    ...text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

/** An option parser for an option that may be repeated. */
export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export function usage(message: string): LedgerError {
  return new LedgerError("usage", message);
}
