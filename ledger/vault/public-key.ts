import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";

/** Gives a joined machine its server's public key, with no private half: it can seal content, and never read it. */
export function storeVaultPublicKey(home: Home, publicKey: string): void {
  const path = join(home.vault, "key.json");
  const text = `${JSON.stringify({ version: 1, publicKey }, null, 2)}\n`;
  if (readIfPresent(path)?.toString() === text) return;
  mkdirSync(home.vault, { recursive: true, mode: 0o700 });
  replaceFileSync(path, text);
}
