// What `verify --commit --require` can ask of a commit.
import type { ProvedFile } from "./origin.js";
import type { CommitSession } from "./sessions.js";

interface Facts {
  readonly files: readonly ProvedFile[];
  readonly sessions: readonly CommitSession[];
}

export interface Requirement {
  readonly name: RequirementName;
  readonly met: boolean;
  /** Each session or file that fails it, with the reason. */
  readonly failures: readonly string[];
}

const calls = (count: number): string => `${count} tool ${count === 1 ? "call" : "calls"}`;

/** Each check returns the reasons why the commit fails it. */
const checks = {
  complete: ({ sessions }: Facts) =>
    sessions.flatMap(({ sessionId, gaps }) => (gaps.length > 0 ? `the record of ${sessionId} has gaps` : [])),
  controlled: ({ sessions }: Facts) =>
    sessions.flatMap(({ sessionId, uncontrolledCalls: count }) =>
      count > 0 ? `${sessionId} made ${calls(count)} that the gate did not decide` : [],
    ),
  sandboxed: ({ sessions }: Facts) =>
    sessions.flatMap(({ sessionId, unconfinedCalls: count, sandboxProfile }) =>
      count > 0 || !sandboxProfile ? `${sessionId} made ${calls(count)} outside a sandbox` : [],
    ),
  recorded: ({ files }: Facts) =>
    files.flatMap(({ path, origin }) => (origin === "unrecorded" ? `${path} is unrecorded` : [])),
};

export type RequirementName = keyof typeof checks;
export const requirementNames = Object.keys(checks).filter(isRequirementName);

export function isRequirementName(name: string): name is RequirementName {
  return Object.hasOwn(checks, name);
}

export function checkRequirements(names: readonly RequirementName[], facts: Facts): Requirement[] {
  return names.map((name) => {
    const failures = checks[name](facts);
    return { name, met: failures.length === 0, failures };
  });
}
