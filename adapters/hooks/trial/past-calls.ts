// Calls that agents have made, rebuilt so that a policy can judge them again.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { describeCall } from "../../../ingest/edge/details/describe.js";
import { placeOf } from "../../../ingest/edge/details/repository.js";
import { callOf, folderWith } from "../../../ingest/edge/hooks/tool-call.js";
import { type Fact, parseLine } from "../../../ingest/edge/transcripts/facts.js";
import { warningCauses } from "../../../ledger/details/outcomes.js";
import { type OpenPart, openDetails } from "../../../ledger/details/steps.js";
import { type Action, actionsOf } from "../../../ledger/lifecycle/action.js";
import { type HookProviderId, hookProviderIds } from "../../../ledger/state/installs.js";
import { type Entry, timeMicrosOf } from "../../../proto/entry.js";
import { type Ruling, rulings } from "../../../proto/event.js";
import { hookProviders } from "../providers.js";
import { linesOf, transcriptsIn } from "../transcript-import.js";
import { transcriptDialects } from "../transcripts.js";
import type { Trial } from "./ruling.js";

export interface PastCall extends Trial {
  readonly timeMicros: number | undefined;
  readonly sessionId: string | undefined;
  readonly actionId: string | undefined;
  summary(): string;
  /** What was ruled. A call that no gate judged went ahead, and so counts as allowed. */
  readonly was: Ruling;
}

/** The project of each session, which is found from the folder of its first call. */
export class Projects {
  readonly #roots = new Map<string | undefined, string>();

  of(provider: HookProviderId, session: string | undefined, cwd: string, repository: string | undefined): string {
    const known = this.#roots.get(session);
    if (known !== undefined) return known;
    const installedIn = folderWith(hookProviders[provider].projectSettings, cwd);
    const root = (installedIn !== homedir() && installedIn) || repository || cwd;
    if (session !== undefined) this.#roots.set(session, root);
    return root;
  }
}

/** The calls with one action id. One that cannot be judged again is undefined. */
export function recordedCalls(entries: readonly Entry[], open: OpenPart, projects: Projects): (PastCall | undefined)[] {
  return actionsOf(entries).map((action) => {
    const { agent, actionId, request } = action;
    const { details } = openDetails(request ? [request] : [], open);
    const was = rulingOf(action, entries);
    if (!request || !details?.cwd || details.cut || !was) return undefined;
    const { name = "", tool, adapter, sessionId } = request.event;
    const provider = hookProviderIds.find((id) => id === adapter) ?? "claude-code";
    const { command: shell, cwd, files = [], hosts = [] } = details;
    // A command names its own files and hosts.
    const named = <T extends { source: string }>(all: readonly T[]): T[] =>
      all.filter(({ source }) => shell === undefined && source === "named");
    const pathsOf = (isRead: boolean): string[] =>
      named(files).flatMap(({ path, access }) => ((access === "read") === isRead ? [path] : []));
    const call = {
      agent,
      person: request.person,
      name,
      mcp: tool?.server
        ? {
            server: tool.server,
            tool: name
              .replace(/^mcp_+/, "")
              .slice(tool.server.length)
              .replace(/^_+/, ""),
          }
        : undefined,
      actionClass: tool?.actionClass ?? "unclassified",
      shell,
      hasTerminal: hookProviders[provider].tools[name]?.hasTerminal,
      reads: pathsOf(true),
      writes: pathsOf(false),
      urls: named(hosts).map(({ host }) => host),
      cwd,
      projectRoot: projects.of(provider, sessionId, cwd, details.repository),
    };
    const summary = (): string => details.summary ?? name;
    return { provider, call, was, sessionId, actionId, summary, timeMicros: timeMicrosOf(request) };
  });
}

/** Reasons that come from a passing state or a fault. They do not show how the policy judged the call. */
const momentary = /^(frozen|budget_|policy_|ledger_|lease_|payload_|handler_|gate_|maturity_|assurance_|offline)/;

function rulingOf({ entries, agent }: Action, all: readonly Entry[]): Ruling | undefined {
  const decision = entries.find(({ event }) => event.decision)?.event.decision;
  const notes = all.filter((entry) => entry.agent === agent && entry.event.phase === "note").map(({ event }) => event);
  const causes: Partial<Record<Ruling, string>> = warningCauses;
  const warned = rulings.find((ruling) => notes.some(({ cause }) => cause !== undefined && cause === causes[ruling]));
  const [reason = ""] =
    decision?.reasons ?? notes.find(({ cause }) => warned && cause === causes[warned])?.name?.split(" ") ?? [];
  if (momentary.test(reason)) return undefined;
  return reason.startsWith("approv") ? "ask" : (decision?.ruling ?? warned ?? "allow");
}

/** The calls in a transcript or a folder of them. With no path, those in each client's own folder. */
export async function* transcriptCalls(
  path: string | undefined,
  sinceMicros: number,
  agent: string | undefined,
): AsyncGenerator<PastCall> {
  const projects = new Projects();
  /** A fork repeats its parent's lines. */
  const seen = new Set<string>();
  for (const dialect of transcriptDialects) {
    const { provider, folder, parser, fileName } = dialect;
    // A file that is named is tried as each client's, but only a database is opened as one.
    if (path !== undefined && dialect.lines && existsSync(path) && statSync(path).isFile() && !fileName?.test(path))
      continue;
    const start = path ?? folder(process.env);
    if (path === undefined && !existsSync(start)) continue;
    const files =
      existsSync(start) && statSync(start).isDirectory()
        ? transcriptsIn(start, dialect).map((file) => file.path)
        : [start];
    for (const file of files) {
      if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY) * 1000 < sinceMicros)
        continue;
      const reader = parser(file);
      const facts: Fact[] = [];
      for await (const { text } of linesOf(file, dialect)) facts.push(...reader.read(parseLine(text) ?? {}));
      facts.push(...reader.flush(true));
      const refusals = new Map(facts.flatMap((fact) => (fact.type === "result" ? [[fact.key, refusalIn(fact)]] : [])));
      const outputs = new Map(facts.flatMap((fact) => (fact.type === "result" ? [[fact.key, fact.output]] : [])));
      for (const fact of facts) {
        if (fact.type !== "call") continue;
        const { use, session, timeMicros, lineId, cwd = process.cwd() } = fact;
        const root = projects.of(provider, session, cwd, folderWith(".git", cwd));
        const isRepeat = lineId !== undefined && seen.size === seen.add(`${lineId} ${String(fact.key)}`).size;
        if (isRepeat || (timeMicros ?? sinceMicros) < sinceMicros) continue;
        yield {
          provider,
          call: { ...callOf(use, agent ?? provider, cwd, root), input: use.input },
          output: outputs.get(fact.key),
          isUnreadable: use.isUnreadable,
          was: refusals.get(fact.key) ?? "allow",
          sessionId: session,
          actionId: undefined,
          timeMicros,
          summary: () => describeCall(use, placeOf(cwd)).summary ?? use.name,
        };
      }
    }
  }
}

/** A transcript keeps the gate's own words, where a hook refused the call. */
function refusalIn({ output, outcome }: Extract<Fact, { type: "result" }>): Ruling | undefined {
  if (outcome.phase === "completed") return undefined;
  const verb = /Evidence Ledger (denied|stopped) this call/.exec(JSON.stringify(output ?? "").slice(0, 400))?.[1];
  return verb === undefined ? undefined : verb === "denied" ? "deny" : "steer";
}
