// The command tree as a shell needs it: what may be typed after each command and after each flag.
import { type Argument, type Command, Help, type Option } from "commander";
import { listChoicesOf } from "../list-option.js";

export type Values =
  | { readonly type: "files" | "folders" | "command" | "anything" }
  | { readonly type: "choice" | "list"; readonly choices: readonly string[] };

export interface Flag {
  readonly long: string;
  readonly about: string;
  /** Absent if it takes no value. */
  readonly values: Values | undefined;
  readonly isValueOptional: boolean;
}

export interface Place {
  /** Such as "ledger hooks install". */
  readonly path: string;
  readonly commands: readonly { readonly name: string; readonly about: string }[];
  readonly flags: readonly Flag[];
  readonly args: readonly Values[];
}

export function placesIn(command: Command, path = command.name()): Place[] {
  const help = new Help();
  help.showGlobalOptions = true;
  const inner = help.visibleCommands(command).filter((one) => one.name() !== "help");
  // `ledger alerts` takes the flags of `ledger alerts list`. Commander has no public way to ask which that is.
  const usual = inner.find((one) => one.name() === Reflect.get(command, "_defaultCommandName"));
  const options = [...(usual?.options ?? []), ...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const place = {
    path,
    commands: inner.map((one) => ({ name: one.name(), about: one.description() })),
    flags: options.flatMap(flagOf),
    args: command.registeredArguments.map((one) => valuesOf(one.name(), one)),
  };
  return [place, ...inner.flatMap((one) => placesIn(one, `${path} ${one.name()}`))];
}

function flagOf(option: Option): Flag[] {
  const { long, description: about, optional: isValueOptional } = option;
  const placeholder = /[<[](\w+)/.exec(option.flags)?.[1];
  const choices = listChoicesOf(option);
  const single = placeholder === undefined ? undefined : valuesOf(placeholder, option);
  return long ? [{ long, about, isValueOptional, values: choices ? { type: "list", choices } : single }] : [];
}

function valuesOf(placeholder: string, { argChoices }: Option | Argument): Values {
  if (argChoices) return { type: "choice", choices: argChoices };
  if (["file", "path", "vkey"].includes(placeholder)) return { type: "files" };
  if (["folder", "copy"].includes(placeholder)) return { type: "folders" };
  return { type: placeholder === "command" ? "command" : "anything" };
}
