// The text of `--help`. It is loaded only once help has been asked for.
import { type Command, Help } from "commander";
import { paint } from "../output/terminal.js";
import { groups } from "./groups.js";
import { termsIn } from "./terms.js";
import { topics } from "./topics.js";

type Item = readonly [term: string, text: string, example?: string | undefined];

export function helpText(command: Command, stream: NodeJS.WriteStream): string {
  const help = new Help();
  help.showGlobalOptions = true;
  help.prepareContext({ helpWidth: Math.min(stream.columns || 100, 100) });
  const heading = (title: string): string => paint("bold", `${title}:`, stream);
  const example = (line: string): string => paint("dim", `$ ${line}`, stream);
  const list = (title: string, items: readonly Item[], least = 0): string[] => {
    const width = Math.max(least, ...items.map(([term]) => term.length));
    const lines = items.flatMap(([term, text, shown]) => [
      help.formatItem(term, width, text, help),
      ...(shown ? [`${" ".repeat(width + 6)}${example(shown)}`] : []),
    ]);
    return items.length > 0 ? [heading(title), ...lines] : [];
  };
  const wrapped = (text: string): string[] => [help.boxWrap(text, help.helpWidth ?? 100)];
  const [own = [], global = []] = [help.visibleOptions(command), help.visibleGlobalOptions(command)].map((options) =>
    options.map((option): Item => [help.optionTerm(option), help.optionDescription(option)]),
  );
  const sections = [[`${heading("Usage")} ${help.commandUsage(command)}`]];
  if (command.parent) {
    const { more, examples = [] } = topics[topicOf(command)] ?? {};
    const about = [sentenceOf(command.description()), more].filter(Boolean).join(" ");
    const args = help.visibleArguments(command).map((one): Item => [one.name(), help.argumentDescription(one)]);
    const inner = help.visibleCommands(command).filter((one) => one.name() !== "help");
    const commands = inner.map((one): Item => [one.name(), one.description()]);
    sections.push(
      wrapped(about),
      examples.length > 0 ? [heading("Examples"), ...examples.map((line) => `  ${example(line)}`)] : [],
      list("Commands", commands),
      list("Arguments", args),
      list("Options", [...own, ...global.filter(([term]) => !term.includes("--version"))]),
      list("Words used here", termsIn([about, ...[...commands, ...args, ...own].map(([, text]) => text)].join(" "))),
    );
  } else {
    const summaries = new Map(command.commands.map((one) => [one.name(), one.description()]));
    const width = Math.max(...[...summaries.keys()].map(({ length }) => length));
    const grouped = groups.map((group) => {
      const item = (name: string): Item => [
        name,
        summaries.get(name) ?? "",
        group.example ? undefined : topics[name]?.examples[0],
      ];
      const last = group.example ? [`  ${example(group.example)}`] : [];
      return [...list(group.title, group.commands.split(" ").map(item), width), ...last];
    });
    sections.push(
      wrapped(command.description()),
      ...grouped,
      list("Options", own),
      wrapped('If you are new here, run "ledger setup". To learn about a command, run "ledger COMMAND --help".'),
    );
  }
  return `${sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}

/** Such as "hooks install". `connect hooks` is another name for `hooks`. */
export function topicOf(command: Command): string {
  const words: string[] = [];
  for (let one = command; one.parent; one = one.parent) words.unshift(one.name());
  return words.join(" ").replace(/^connect\b.*?(hooks|$)/, "hooks");
}

function sentenceOf(summary: string): string {
  return summary && `${summary.charAt(0).toUpperCase()}${summary.slice(1)}.`;
}
