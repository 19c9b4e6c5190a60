// Hooks as a JavaScript file that the client loads. The whole file is ours: a line of handlers, and then the plugin's code.
import { readFileSync } from "node:fs";
import { plainDigest } from "../../../ledger/digests.js";
import { parsedJson } from "../../../proto/json.js";
import { objectOf, textOf } from "../tools.js";
import type { FoundHandler, Layout } from "./layout.js";

const heading = '// Evidence Ledger\'s plugin. "ledger hooks install" wrote it, and the log holds its digest.';

/** `code` is a module that imports only Node's own, and uses the constant `handlers`. */
export function pluginLayout(code: URL): Layout {
  return {
    acceptsBom: true,
    flawIn: () => undefined,
    refusal: (text, mark) =>
      text.trim() === "" || isMarked(text, mark)
        ? undefined
        : "is not this ledger's plugin. It is untouched: remove it or rename it, then install again.",
    add(before, handlers) {
      const text = `${heading}\nconst handlers = ${JSON.stringify(handlers)};\n\n${readFileSync(code, "utf8")}`;
      return { text: before + text, insertions: [[before.length, text.length]] };
    },
    find,
    remove: (text, mark) => (isMarked(text, mark) ? "" : text),
    isBare: (text) => text.trim() === "",
  };
}

/** The commands stand in the file as JSON, so the mark is escaped there. */
function isMarked(text: string, mark: string): boolean {
  return text.includes(JSON.stringify(mark).slice(1, -1));
}

/** An edit anywhere in the file can change what each handler does, so each has the digest of all of it. */
function find(text: string, mark: string): FoundHandler[] {
  const handlers = objectOf(parsedJson(/^const handlers = (.*);\r?$/m.exec(text)?.[1] ?? ""));
  const file = plainDigest(text);
  return Object.entries(handlers).flatMap(([event, handler]) => {
    const command = textOf(objectOf(handler).command);
    return command?.includes(mark) ? [{ event, command, value: { command, file } }] : [];
  });
}
