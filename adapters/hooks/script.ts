// Makes a hook's handler.sh from the files in scripts/. The Perl goes inside it, so one signed digest covers both.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import type { Home } from "../../infra/home.js";
import { heldReply } from "../../ingest/edge/hooks/denial.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { quoted } from "../../ingest/edge/shell/quoting.js";
import type { HookProvider } from "./provider.js";
import type { Sender } from "./senders.js";

/** The script's exit code once it has answered. It is not 0, because a script that was emptied also exits with 0. */
export const exitAnswered = 42;

export interface Programs {
  readonly node: string;
  readonly sender: Sender | undefined;
}

export function handlerScript(home: Home, provider: HookProvider, id: string, { node, sender }: Programs): string {
  const files = hookFiles(home, id);
  return filled("handler.sh", {
    SENDER: quoted(sender?.program ?? ""),
    PERL_PROGRAM: quoted(sender?.kind === "perl" ? source("send.pl") : ""),
    SOCKET_FOLDER: quoted(home.run),
    SOCKET: quoted(basename(home.ingestSocket)),
    LEASE: quoted(files.lease),
    NODE: quoted(node),
    FALLBACK: quoted(files.fallback),
    HELD_REPLY: quoted(heldReply),
    EXIT_ANSWERED: String(exitAnswered),
    STARTED_IN: provider.startVariable ? `\${${provider.startVariable}-}` : "",
  });
}

/** Replaces the script of a hook that could not be taken out of its client's settings. */
export function retiredScript(): string {
  return filled("retired.sh", { EXIT_ANSWERED: String(exitAnswered) });
}

/** Replaces each `'@NAME@'`, with its quotes, by the shell text of that name. */
function filled(file: string, values: Readonly<Record<string, string>>): string {
  return source(file).replace(/'@(\w+)@'/g, (_, name: string) => {
    const value = values[name];
    if (value === undefined) throw new Error(`${file} needs a value for ${name}`);
    return value;
  });
}

function source(file: string): string {
  return readFileSync(new URL(`scripts/${file}`, import.meta.url), "utf8");
}
