/** The files that a patch in Codex's format adds, changes, moves or deletes. */
export function patchedFiles(patch: string): string[] {
  const headings = patch.matchAll(/^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm);
  return [...headings].map(([, path = ""]) => path.trim());
}
