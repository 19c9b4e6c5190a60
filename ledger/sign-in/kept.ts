// sign-in.json holds the sign-in that `ledger login` keeps. It can only read.
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { parsedJson } from "../../proto/json.js";
import { whoShape } from "./protocol.js";

const keptShape = z.object({ version: z.literal(1), url: z.string(), token: z.string(), who: whoShape });

export type KeptSignIn = z.infer<typeof keptShape>;

const pathOf = (home: Home): string => join(home.root, "sign-in.json");

/** Nothing once it has ended. A token is shown only to the server that it is from. */
export function keptSignIn(home: Home, url: string): KeptSignIn | undefined {
  const bytes = readIfPresent(pathOf(home));
  const kept = bytes && keptShape.safeParse(parsedJson(bytes)).data;
  return kept?.url === url && Date.parse(kept.who.expiresAt) > Date.now() ? kept : undefined;
}

export function keepSignIn(home: Home, kept: Omit<KeptSignIn, "version">): void {
  replaceFileSync(pathOf(home), `${JSON.stringify({ version: 1, ...kept }, null, 2)}\n`);
}

export function forgetSignIn(home: Home): void {
  rmSync(pathOf(home), { force: true });
}
