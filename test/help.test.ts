// Help, completion and messages, held against the real command tree.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { afterAll, expect, test } from "vitest";
import { commandTree } from "../cli/command-tree.js";
import { groups } from "../cli/help/groups.js";
import { helpText, topicOf } from "../cli/help/text.js";
import { topics } from "../cli/help/topics.js";
import { cliPath, run } from "./support/ledger.js";
import { needProgram, root } from "./support/outside.js";

const wholeTree = () => commandTree([], () => {});
const below = (command: Command): Command[] => command.commands.flatMap((one) => [one, ...below(one)]);
const program = await wholeTree();
const ledger = (...args: string[]) => run(process.execPath, [cliPath, ...args]);

const folder = mkdtempSync(join(tmpdir(), "ledger-help-"));
afterAll(() => rmSync(folder, { recursive: true }));
mkdirSync(join(folder, "backups"));
writeFileSync(join(folder, "cases one.yaml"), "");

test("every command is in one group, and every command and subcommand has a topic", () => {
  const named = program.commands.map((one) => one.name()).filter((name) => name !== "connect");
  expect(groups.flatMap(({ commands }) => commands.split(" ")).sort()).toEqual(named.sort());
  expect(Object.keys(topics).sort()).toEqual([...new Set(below(program).map(topicOf))].sort());
});

test("every example parses, and runs the command that it stands under", async () => {
  const examples = [
    ...Object.entries(topics).flatMap(([topic, { examples }]) => examples.map((line) => ({ line, under: [topic] }))),
    ...groups.flatMap(({ commands, example }) => (example ? { line: example, under: commands.split(" ") } : [])),
  ];
  for (const { line, under } of examples) {
    const tree = await wholeTree();
    let ran = "";
    for (const command of below(tree))
      if (command.commands.length === 0) command.action(() => void (ran = `${topicOf(command)} `));
    const words = [...line.replace(/ [<>] \S+$/, "").matchAll(/"([^"]*)"|\S+/g)].map((word) => word[1] ?? word[0]);
    await expect(tree.parseAsync(words.slice(1), { from: "user" }), line).resolves.toBe(tree);
    expect(
      under.filter((topic) => ran.startsWith(`${topic} `)),
      line,
    ).toHaveLength(1);
  }
});

test("a command's help has its example, and explains the words that it uses", () => {
  const issue = below(program).find((command) => topicOf(command) === "lease issue")!;
  expect(helpText(issue, process.stdout)).toMatch(
    /Issue a lease.*\$ ledger lease issue --agent.*--scopes.*--home.*Words used here:.*lease +a token that/s,
  );
});

test("help that is asked for goes to stdout, and help for a missing subcommand to stderr", async () => {
  const [top, named, missing] = await Promise.all([ledger("--help"), ledger("help", "show"), ledger("keys")]);
  expect(top).toMatchObject({ code: 0, stdout: expect.stringMatching(/Every day:\n +setup .*\n +\$ ledger setup\n/) });
  expect(named).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Usage: ledger show/) });
  expect(missing).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(/^Usage: ledger keys/) });
});

test("every command and flag that a message names exists", () => {
  const sources = execFileSync("find", "proto infra ledger ingest projectors adapters cli -type f".split(" "), {
    cwd: root,
  })
    .toString()
    .split("\n")
    .filter((path) => /(?<!\.test)\.(tsx?|py|sh)$/.test(path) && !path.includes("/shell/vocabulary/"));
  const mentions = sources.flatMap((path) =>
    [...readFileSync(join(root, path), "utf8").matchAll(/(?:"|<code>)ledger ([a-z-][^"<\n]*)/g)].map((found) => ({
      path,
      text: found[1] ?? "",
    })),
  );
  expect(mentions.length).toBeGreaterThan(200);
  expect(["shows", "policy sign", "show --all"].map(exists)).toEqual([false, false, false]);
  expect(mentions.filter(({ text }) => !exists(text))).toEqual([]);
});

/** Whether the words after "ledger" name a command, and only flags that it has. */
function exists(text: string): boolean {
  const words = (text.split(" -- ")[0] ?? "").split(/[ $]/);
  let command = program;
  const flags = ["--", "--help", "--home", "--json"];
  for (const word of words) {
    if (command.commands.length === 0 || !/^[a-z][a-z-]*$/.test(word)) break;
    const inner = command.commands.find((one) => one.name() === word);
    if (!inner) return false;
    command = inner;
    flags.push(...[inner, ...inner.commands].flatMap(({ options }) => options.flatMap(({ long }) => long ?? [])));
  }
  return words.every((word) => !/^--[a-z-]*$/.test(word) || flags.includes(word));
}

/** What is typed before Tab, and the line after it. */
const completions = [
  ["ses", "sessions"],
  ["--home show hooks ins", "--home show hooks install"],
  ["hooks install --dry", "hooks install --dry-run"],
  ["hooks install --user --provider gem", "hooks install --user --provider gemini-cli"],
  ["export --format=ht", "export --format=html"],
  ["alerts --min-severity cr", "alerts --min-severity critical"],
  ["wrap --agent a cod", "wrap --agent a codex"],
  ["lease issue --scopes events:write,hook:c", "lease issue --scopes events:write,hook:control"],
  ["policy test cas", "policy test cases\\ one.yaml"],
  ["restore bac", "restore backups"],
  ["show --agent cas", "show --agent cas"],
] as const;

/** Each gives the lines as the real shell completes them. */
const shells: Record<string, (shell: string, typed: string[]) => Promise<string[]>> = {
  async bash(shell, typed) {
    const input = `source bash.script\n${typed.map((line) => `ledger ${line}\t\x01#=\n`).join("")}history\n`;
    const env = { HISTFILE: "", HISTCONTROL: "", INPUTRC: "/dev/null", TERM: "dumb" };
    const { stdout } = await run("setsid", ["-w", shell, "--norc", "-i"], { cwd: folder, input, env });
    return [...stdout.matchAll(/#=ledger (.*)/g)].map((found) => found[1] ?? "");
  },
  async zsh(shell, typed) {
    const script = `zmodload zsh/zpty
      zpty inner ${shell} -f -i
      zpty -w inner 'autoload compinit; compinit -u -D; source zsh.script; bindkey -e; setopt no_list_beep
        keep() { print -r -- $BUFFER >> zsh.lines; BUFFER=; print "kep""t" }; zle -N keep; bindkey ^T keep; PS1=rea"dy"'
      zpty -r inner seen '*ready*'
      for line in "$@"; do zpty -w -n inner "ledger $line"$'\\t\\C-T'; zpty -r inner seen '*kept*'; done
      zpty -d inner; cat zsh.lines`;
    const { stdout } = await run(shell, ["-f", "-c", script, "zsh", ...typed], { cwd: folder, env: { TERM: "vt100" } });
    return [...stdout.matchAll(/^ledger (.*)/gm)].map((found) => found[1] ?? "");
  },
  async fish(shell, typed) {
    const script = `source fish.script
      for line in $argv
        set found (complete -C "ledger $line" | string split -f 1 \\t)
        set start (string replace -r '[^ ]*$' '' -- $line)
        if set -q found[1]; echo "$start$(string escape -n -- $found[1])"; else; echo $line; end
      end`;
    const env = { HOME: folder, XDG_CONFIG_HOME: folder, XDG_DATA_HOME: folder };
    const { stdout } = await run(shell, ["--no-config", "-c", script, "--", ...typed], { cwd: folder, env });
    return stdout.trimEnd().split("\n");
  },
};

test.for(Object.entries(shells))(
  "%s completes commands, flags, values and files",
  async ([name, complete], context) => {
    const shell = needProgram(context, name);
    writeFileSync(join(folder, `${name}.script`), (await ledger("completion", name)).stdout);
    const lines = await complete(
      shell,
      completions.map(([typed]) => typed),
    );
    expect(lines.map((line) => line.replace(/[ ,/]+$/, ""))).toEqual(completions.map(([, completed]) => completed));
  },
);
