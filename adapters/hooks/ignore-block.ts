// The settings file names paths on this machine, so a block in .gitignore keeps it out of commits.
import type { HookProvider } from "./provider.js";

function blockLines({ id, projectSettings }: HookProvider): string[] {
  return [`# evidence-ledger ${id} hooks: begin`, `/${projectSettings}`, `# evidence-ledger ${id} hooks: end`];
}

/** The block ends as the file did, with a line break or without, so that removing it restores the file. */
export function addIgnoreBlock(text: string, provider: HookProvider): string {
  if (removeIgnoreBlock(text, provider) !== text) return text;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const block = blockLines(provider).join(newline);
  return text === "" || text.endsWith("\n") ? text + block + newline : text + newline + block;
}

export function removeIgnoreBlock(text: string, provider: HookProvider): string {
  const block = blockLines(provider).join("\r?\n");
  return text.replace(new RegExp(`${block}\r?\n|(\r?\n)?${block}$`), "");
}
