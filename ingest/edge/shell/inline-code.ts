// Code in another language is not parsed. Its calls that run commands, delete or write are found by their names.
import { type Access, isKnown, unknown } from "./step.js";
import {
  calls,
  destroysAnyway,
  hiddenCode,
  printsEnvironment,
  quotedCommand,
  scratchFolder,
} from "./vocabulary/code.js";
import { dropsData } from "./vocabulary/databases.js";
import { programOf, vocabulary } from "./vocabulary/lookup.js";
import { pathIn, type World } from "./world.js";

export interface CodeEffects {
  readonly accesses: Access[];
  /** Command lines for a shell, and commands given as lists of words. */
  readonly lines: string[];
  readonly commands: string[][];
  readonly isDestructive: boolean;
  readonly showsEnvironment: boolean;
  /** It runs code that it fetches or decodes. */
  readonly isHidden: boolean;
}

const literal =
  /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|^[ \t]*(?:#|\/\/).*/gm;
const mark = "«(\\d+)»";
const home =
  /(?:os\.homedir\(\)|(?:pathlib\.)?Path\.home\(\)|Dir\.home|process\.env\.HOME|\$ENV\{HOME\}|require\(«\d+»\)\.homedir\(\))/g;
/** Calls that only pass a path on. */
const passing = /^(?:\s|[[(]|[rbf](?=«)|(?:[\w.]*\.)?(?:expanduser|expand_path|abspath|resolve|join|Path|str)\()*/;

export function readCode(code: string, world: World, backticksRun: boolean): CodeEffects {
  const texts: string[] = [];
  const lines = backticksRun ? [...code.matchAll(quotedCommand)].map(([, line = ""]) => line) : [];
  const marked = (text: string): string => `«${texts.push(text) - 1}»`;
  // Strings are replaced by markers, so that text which only mentions a call is not mistaken for the call.
  const bare = code
    .replace(/[«»]/g, "")
    .replace(literal, (quoted) => {
      if (!/^["'`]/.test(quoted)) return "";
      const text = quoted
        .replace(/^("""|'''|.)([\s\S]*)\1$/, "$2")
        .replace(/\\(["'\\])/g, "$1")
        .replaceAll("\\n", "\n");
      if (backticksRun && quoted.startsWith("`")) lines.push(text);
      return marked(text.replace(/[$#]?\{[\w.]+\}/g, unknown));
    })
    .replace(home, () => marked("~"));
  const variables = new Map(
    [...bare.matchAll(/(\$?\b\w{1,64}) ?= ?([^=;\n][^;\n]{0,200})/g)].map(([, name, value = ""]) => [name, value]),
  );

  /** The strings at the start of some arguments. One that is computed is `unknown`. */
  const stringsAt = (args: string): string[] => {
    const name = /^\$?\w+(?=\s*(?:[,);]|$))/.exec(args.replace(passing, ""))?.[0];
    const run = new RegExp(`^(?:(?:[rbf]?${mark})[\\s,[\\]]*)+`).exec(
      (variables.get(name) ?? args).replace(passing, ""),
    );
    if (!run) return [unknown];
    const strings = [...run[0].matchAll(new RegExp(mark, "g"))].map(([, index]) => texts[Number(index)] ?? "");
    const goesOn = /^\)?\s*[+/%]|^\.\s*[$«]/.test(run.input.slice(run[0].length));
    return goesOn ? [...strings.slice(0, -1), `${strings.at(-1)}${unknown}`] : strings;
  };

  const effects = { accesses: [] as Access[], commands: [] as string[][], isDestructive: false };
  const named = new Set<string>();
  const touch = (mode: Access["mode"], path: string, deep = false): void =>
    void effects.accesses.push({ mode, path: pathIn(world, path), deep });
  for (const { does, call } of calls) {
    for (const { index, 0: name, groups } of [...bare.matchAll(call)].slice(0, 64)) {
      const args = groups?.subject ?? bare.slice(index + name.length, index + name.length + 400);
      const strings = stringsAt(args);
      const [first = unknown] = strings;
      const path = /^[\w.]*join\(/.test(args) ? strings.join("/") : first;
      if (does === "run") {
        if (strings.length > 1 && !first.includes(" ")) effects.commands.push(strings);
        // `run` and `exec` are common names, so what they are given counts only if it starts with a known program.
        else if (
          /^(run|call|exec)\b/.test(name) ? vocabulary.has(programOf(first.split(" ")[0] ?? "")) : first !== unknown
        )
          lines.push(first);
      } else if (does === "query") effects.isDestructive ||= dropsData.test(first) && !texts.includes(":memory:");
      else if (does === "name") named.add(first);
      else if (does === "open") {
        if (isKnown(path)) touch(/^[wax]|^r\+|^>/.test(strings[1] ?? "") ? "write" : "read", path);
      } else if (does === "write") {
        if (isKnown(path)) touch("write", path);
      } else if (isKnown(path) || !scratchFolder.test(bare)) {
        const deep = does === "delete_tree" || /^[^;\n]*recursive/.test(args);
        effects.isDestructive ||= deep;
        touch("delete", path, deep);
      }
    }
  }
  // Any other path that it quotes may be read.
  for (const text of texts.filter((one) => /^[~./][\w./~-]{2,255}$/.test(one) && !named.has(one)).slice(0, 64))
    touch("read", text);
  const isDestructive = effects.isDestructive || destroysAnyway.test(bare);
  return {
    ...effects,
    lines,
    isDestructive,
    showsEnvironment: printsEnvironment.test(bare),
    isHidden: hiddenCode.some((signs) => signs.every((sign) => sign.test(bare))),
  };
}
