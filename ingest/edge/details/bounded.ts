// Redacts details, and then cuts them down. In the other order a cut could leave half a secret that no pattern knows.
import { type Details, encodeDetails } from "../../../ledger/details/format.js";
import { redact } from "../../../ledger/vault/redact.js";
import { longestSecret } from "../../../ledger/vault/secret-patterns.js";

/** docs/reference/limits.md lists these for users. */
export const detailLimits = { summary: 160, command: 16_384, prompt: 65_536, name: 1024, items: 200 } as const;

/** The text of one part of the vault. */
export function detailsText(details: Details): string {
  let cut = details.cut ?? false;
  const safe = (text: string, limit: number = detailLimits.name): string => {
    const redacted = redact(text.slice(0, limit + longestSecret)).toString();
    const isLong = redacted.length > limit || text.length > limit + longestSecret;
    // A summary is short by design.
    cut ||= isLong && limit !== detailLimits.summary;
    return isLong ? `${redacted.slice(0, limit - 1).toWellFormed()}…` : redacted;
  };
  const optional = (text: string | undefined, limit?: number): string | undefined => text && safe(text, limit);
  const few = <T>(items: readonly T[] = []): readonly T[] => {
    cut ||= items.length > detailLimits.items;
    return items.slice(0, detailLimits.items);
  };
  const kept: Details = {
    summary: optional(details.summary, detailLimits.summary)?.replace(/\s*\n\s*/g, " "),
    command: optional(details.command, detailLimits.command),
    prompt: optional(details.prompt, detailLimits.prompt),
    cwd: optional(details.cwd),
    repository: optional(details.repository),
    branch: optional(details.branch),
    subagentId: optional(details.subagentId),
    launchedId: optional(details.launchedId),
    files: few(details.files).map((file) => ({ ...file, path: safe(file.path) })),
    hosts: few(details.hosts).map((one) => ({ ...one, host: safe(one.host) })),
    commits: few(details.commits).map(({ id, subject }) => ({ id: safe(id), subject: optional(subject) })),
    outside: few(details.outside).map((path) => safe(path)),
    unnamed: few(details.unnamed).map((path) => safe(path)),
    shared: details.shared,
  };
  return encodeDetails({ ...kept, cut });
}
