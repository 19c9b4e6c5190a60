// What a command is given to run: command lines, code in another language, and other commands.
import { hasFlag, type Reading, readCommand } from "./arguments.js";
import { type Input, isKnown, otherProgram, setupCode, terminal, unknown } from "./step.js";
import { programOf, vocabulary } from "./vocabulary/lookup.js";

export interface Sources {
  readonly shell: string[];
  readonly code: string[];
  /** It takes its code from a terminal. */
  prompts: boolean;
}

const standardInput = /^(-|\/dev\/(stdin|tty|fd\/0)|\/proc\/self\/fd\/0)$/;

/** `contentOf` gives what an earlier step wrote to the file that a word names. */
export function sourcesOf(reading: Reading, input: Input, contentOf: (word: string) => string | undefined): Sources {
  const { name, use, operands, values } = reading;
  const given = (wanted: string): string[] => values.filter(({ role }) => role === wanted).map(({ value }) => value);
  const sources: Sources = { shell: given("shell"), code: given("code"), prompts: false };
  const rest = operands.slice(use.first && !hasFlag(reading, use.first.unless) ? 1 : 0);
  const [script] = rest;
  if (use.first?.role === "code" && rest.length < operands.length) sources.code.push(operands[0] ?? "");
  if (name === "eval") sources.shell.push(reading.arguments.join(" ").replace(/^-- /, ""));
  else if (name === "trap") sources.shell.push(...operands.slice(0, -1).slice(0, 1));
  else if (name === "alias") sources.shell.push(...operands.map((operand) => operand.replace(/^[^=]*=?/, "")));
  else if (use.joins && rest.length > 0) sources.shell.push(lineOf(rest, reading, input));
  else if (use.operands === "shell" || use.operands === "code") sources[use.operands].push(...rest);
  else if (
    use.interprets === "shell" &&
    use.operands === "script" &&
    hasFlag(reading, "-c") &&
    sources.shell.length === 0
  )
    sources.shell.push(script ?? unknown);
  else if (use.interprets && sources.code.length + sources.shell.length === 0) {
    const isShell = use.interprets === "shell" && use.operands === "script";
    const fromInput = script === undefined || standardInput.test(script) || (isShell && hasFlag(reading, "-s"));
    const text = fromInput ? input : use.operands === "script" ? scriptText(script, contentOf) : undefined;
    if (typeof text === "string") sources[use.interprets].push(text);
    sources.prompts = (text === terminal || script === "/dev/tty") && use.prompts !== "never";
  }
  if (name.startsWith("git"))
    sources.shell.push(...values.flatMap(({ flag, value }) => (flag === "-c" ? gitSetting(value) : [])));
  if (use.escapes) {
    const readsInput = use.takesQueries || hasFlag(reading, "-f");
    const texts = [...reading.arguments, typeof input === "string" && readsInput ? input : ""];
    for (const text of texts) for (const [, line = ""] of text.matchAll(use.escapes)) sources.shell.push(line);
  }
  const isIdle = sources.shell.length + sources.code.length === 0 && (use.operands !== "command" || rest.length === 0);
  sources.prompts ||= input === terminal && (use.prompts === "always" || (use.prompts === "idle" && isIdle));
  return { ...sources, shell: sources.shell.filter((source) => source !== setupCode) };
}

/** A script on the disk is not read, wherever it is. But a word with no file name in it may be a pipe. */
function scriptText(word: string, contentOf: (word: string) => string | undefined): string | undefined {
  if (word === setupCode) return word;
  if (/^https?:/.test(word)) return unknown;
  return contentOf(word) ?? (isKnown(word.slice(-1)) ? undefined : unknown);
}

/** The command line of a setting such as `git -c alias.NAME=…` or `git -c core.pager=…`. */
function gitSetting(setting: string): string[] {
  const [, key = "", bang, line = ""] = /^([^=]*)=(!?)(.*)$/s.exec(setting) ?? [];
  if (/^alias\./i.test(key)) return [bang ? line : `git ${line}`];
  return /^(core\.(pager|editor|sshcommand|fsmonitor)|sequence\.editor|diff\.external)$/i.test(key) ? [line] : [];
}

/** GNU parallel puts each item in place of `{}`, or at the end. With no command, each item is one. */
function lineOf(words: readonly string[], { use }: Reading, input: Input): string {
  if (!use.addsItems) return words.join(" ");
  const start = words.findIndex((word) => /^::::?\+?$/.test(word));
  const template = (start < 0 ? words : words.slice(0, start)).join(" ");
  const listed = words.slice(start + 1);
  const items = start < 0 ? itemsOf(input) : words[start] === ":::" && !listed.includes(":::") ? listed : [unknown];
  const marked = /\{[\d./#%]{0,3}\}/.test(template) ? template : `${template} {}`;
  return items.map((item) => marked.replace(/\{[\d./#%]{0,3}\}/g, () => item)).join("\n");
}

function itemsOf(input: Input): string[] {
  const items = typeof input === "string" && !/["'\\]/.test(input) ? input.split(/\s+/).filter(Boolean) : [];
  return items.length > 0 && items.length <= 32 ? items : [unknown];
}

export interface Wrapped {
  /** Words such as `NAME=value` before the command. */
  readonly settings: readonly string[];
  readonly commands: readonly (readonly string[])[];
}

/** The commands that a wrapper runs. */
export function wrappedBy(reading: Reading, input: Input): Wrapped {
  const { use, operands, values } = reading;
  if (use.joins) return { settings: [], commands: [] };
  if (use.operands !== "command") return { settings: [], commands: guessedCommands(reading) };
  // Where a wrapper takes operands of its own, `--` ends them.
  const end = use.first ? operands.indexOf("--") : -1;
  const hasOwn =
    use.first && !hasFlag(reading, use.first.unless) && !reading.arguments.slice(0, -operands.length).includes("--");
  const inner =
    end >= 0 && !vocabulary.has(programOf(operands[1] ?? ""))
      ? operands.slice(end + 1)
      : operands.slice(hasOwn ? 1 : 0);
  const start = inner.findIndex((word) => !/^(\w+=|-$)/.test(word));
  if (start < 0) return { settings: [], commands: [] };
  const [settings, command] = [inner.slice(0, start), inner.slice(start)];
  if (!use.addsItems) return { settings, commands: [command] };
  // xargs adds words from its input: in place of a marker, or at the end.
  const items = hasFlag(reading, "-a --arg-file -d --delimiter") ? [unknown] : itemsOf(input);
  const marker =
    values.find(({ flag }) => flag === "-I" || flag === "-J")?.value ?? (hasFlag(reading, "-i --replace") ? "{}" : "");
  const isSpaced = marker && typeof input === "string" && /\S[ \t]+\S/.test(input);
  const commands = marker
    ? (isSpaced ? [unknown] : items).map((item) => command.map((word) => word.replaceAll(marker, () => item)))
    : [[...command, ...items]];
  return { settings, commands };
}

/**
 * No vocabulary has every wrapper. So where the arguments of an unclassified program spell a destructive command, as
 * in `php artisan migrate:fresh`, or a shell with a command line, that command is reviewed too.
 */
function guessedCommands({ name, use, arguments: args }: Reading): string[][] {
  if (use.class !== "unclassified" || use.interprets === "shell") return [];
  const line =
    name === otherProgram ? args.find((_, at) => /^(-c|--command|--exec|--run)$/.test(args[at - 1] ?? "")) : undefined;
  if (line?.includes(" ") && vocabulary.has(programOf(line.slice(0, line.indexOf(" "))))) return [["sh", "-c", line]];
  for (let at = 0; at < Math.min(args.length - 1, 12); at++) {
    if (!vocabulary.has(programOf(args[at] ?? ""))) continue;
    const command = args.slice(at);
    const reading = readCommand(command);
    const isShell = reading.use.interprets === "shell" && hasFlag(reading, "-c");
    // Many tools have a `shutdown` or a `halt` of their own.
    const isOwn = /^(init|shutdown|halt|reboot|poweroff)$/.test(reading.name) && args[at - 1] !== "--";
    if (isShell || (reading.use.class === "write_high" && !isOwn)) return [command];
  }
  return [];
}
