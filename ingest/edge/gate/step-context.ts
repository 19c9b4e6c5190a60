// Splits a call into steps, and gives each its context: the files, links and git settings that rules can ask about.
import { unescape as decodePercents } from "node:querystring";
import { hostOf } from "../shell/effects.js";
import { reviewShell } from "../shell/review.js";
import { type Access, assumedTemporary, type Step, Unreviewable } from "../shell/step.js";
import { firstWorld, type Place, pathIn } from "../shell/world.js";
import type { Branches } from "./branches.js";
import type { ToolCall } from "./gate.js";
import { type JudgedPaths, judgePaths } from "./judge-paths.js";
import type { Places, Roots } from "./places.js";
import type { Policy } from "./policy.js";

/** A call that is replayed from its details has no input. */
export type Call = Omit<ToolCall, "sessionId" | "actionId" | "input"> & Partial<Pick<ToolCall, "actionId" | "input">>;

/** One step, with all that a rule's conditions can ask about it. */
export interface StepContext extends JudgedPaths {
  readonly policy: Policy;
  readonly call: Call;
  readonly step: Step;
  readonly places: Places;
  /** The branches that it pushes to. */
  pushed(): readonly string[];
  /** The call's steps that come before this one, and the redirection that belongs to it. */
  earlier(): readonly StepContext[];
}

export function stepsOf(call: Call, roots: Roots, places: Places): readonly Step[] {
  const place = placeOf(call, roots, places);
  const access = (mode: Access["mode"], deep: boolean) => (path: string) => ({
    mode,
    path: pathIn(firstWorld(place), path),
    deep,
  });
  const files = call.urls
    .filter((url) => /^file:/i.test(url))
    .map((url) => decodePercents(url.replace(/^file:(\/\/[^/]*)?|[?#].*/gis, "")));
  const own: Step = {
    ...wholeCall(call),
    // A tool that searches reads all that is inside a folder, and one that moves or deletes changes it all.
    accesses: [
      ...[...call.reads, ...files].map(access("read", /grep|search|many/i.test(call.name))),
      ...call.writes.map(access("write", /move|delete|rename/i.test(call.name))),
    ],
    hosts: call.urls.filter((url) => !/^file:/i.test(url)).map(hostOf),
  };
  if (call.shell === undefined) return [own];
  const review = reviewShell(call.shell, place);
  if ("failure" in review) throw new Unreviewable(review.failure);
  const isNeeded = review.steps.length === 0 || own.accesses.length + own.hosts.length > 0;
  return isNeeded ? [...review.steps, { ...own, actionClass: "read_only" }] : review.steps;
}

/** A step that stands for the tool itself. */
export function wholeCall({ actionClass }: Call): Step {
  return { name: "tool", actionClass, words: [], arguments: [], accesses: [], hosts: [] };
}

export function contextsOf(
  policy: Policy,
  call: Call,
  steps: readonly Step[],
  { places, branches }: { places: Places; branches: Branches },
): StepContext[] {
  const contexts: StepContext[] = steps.map((step, place) => {
    const { targets, shown, actionClass, findings } = judgePaths(policy, step, places);
    return {
      policy,
      call,
      step,
      places,
      targets,
      shown,
      actionClass,
      findings,
      pushed: () => (step.push ? branches.changedBy(step.push) : []),
      earlier: () => contexts.filter((other, at) => at < place || (at === place + 1 && other.step.name === "redirect")),
    };
  });
  return contexts;
}

function placeOf({ cwd }: Call, { userHome, temporary, clientFolders = {} }: Roots, places: Places): Place {
  const { ".claude": claude, ".codex": codex } = clientFolders;
  const folders = {
    TMPDIR: temporary === "/tmp" ? assumedTemporary : temporary,
    ...(claude && { CLAUDE_CONFIG_DIR: claude }),
    ...(codex && { CODEX_HOME: codex }),
  };
  const repository = places.disk.repositoryAround(cwd);
  return { cwd, home: userHome, folders, repository };
}
