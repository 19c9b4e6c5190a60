// The policy file's schema. docs/reference/policy.md describes it for users.
import { z } from "zod";
import { parseYaml } from "../../../infra/yaml.js";
import { measures, periods } from "../../../ledger/budgets/spending.js";
import { native } from "../../../ledger/keys/native.js";
import { parseVerifier } from "../../../ledger/proofs/note.js";
import { actionClasses } from "../../../proto/event.js";
import { parseDurationMillis } from "../../../proto/time.js";
import { longestWaitSeconds } from "./gate.js";
import { classes, condition, host, list, parsedBy, path, people, section, text } from "./policy-fields.js";
import { alertsSection, outcome, rule } from "./policy-rules.js";

const limit = z.number().min(0).optional();
const budget = z
  .strictObject({
    agents: condition(text),
    people,
    scope: z.enum(["person", "team"]).default("person"),
    per: z.enum(periods),
    toolCalls: z.int().min(0).optional(),
    modelCalls: z.int().min(0).optional(),
    tokens: z.int().min(0).optional(),
    costUsd: limit,
  })
  .refine(
    (one) => measures.some((measure) => one[measure] !== undefined),
    `expected at least one of ${measures.join(", ")}`,
  );

const minimum = z
  .strictObject({
    agents: condition(text),
    classes,
    maturity: z.int().min(0).max(5).optional(),
    assurance: z.number().min(0).max(1).optional(),
  })
  .refine((one) => one.maturity !== undefined || one.assurance !== undefined, "expected maturity or assurance");

const schema = z
  .strictObject({
    version: z.literal(1, { error: "expected 1. A higher version needs a newer evidence-ledger" }),
    allow: section({
      tools: list(text).default(["*"]),
      programs: list(text).default(["*"]),
      hosts: list(host).default(["*"]),
      read: list(path).default(["/"]),
      write: list(path).default(["."]),
    }),
    paths: section({ secret: list(path), protected: list(path), disposable: list(path) }),
    classes: z.preprocess(
      (value) => value ?? {},
      z.partialRecord(
        z.enum(actionClasses),
        z.preprocess((value) => (typeof value === "string" ? { outcome: value } : value), z.strictObject(outcome)),
      ),
    ),
    rules: list(rule),
    alerts: alertsSection,
    approvals: section({
      approvers: list(parsedBy((key) => parseVerifier(native, key), 'a key as "ledger approvals keygen" prints it')),
      expires: parsedBy(parseDurationMillis, "a duration such as 30m or 12h").prefault("1h"),
      wait: parsedBy(parseDurationMillis, "a duration such as 90s or 10m")
        .refine((millis) => millis <= longestWaitSeconds * 1000, "expected at most 12h")
        .optional(),
      people,
      allowOwn: z.boolean().default(false),
    }),
    offline: parsedBy(parseDurationMillis, "a duration such as 30m or 72h").prefault("72h"),
    budgets: list(budget),
    minimums: list(minimum),
  })
  .superRefine(({ classes, rules, approvals: { approvers, people, wait } }, context) => {
    const takesPeople = people !== undefined || (wait !== undefined && approvers.length === 0);
    const refuse = (message: string, ...path: (string | number)[]): void =>
      context.addIssue({ code: "custom", message, path });
    const outcomes = [
      ...Object.entries(classes).map(([name, given]) => ({ given, at: ["classes", name] })),
      ...rules.map((given, place) => ({ given, at: ["rules", place] })),
    ];
    for (const { given, at } of outcomes) {
      if (given.quorum && given.outcome !== "ask") refuse("a quorum needs the outcome ask", ...at, "quorum");
      if (!takesPeople && (given.quorum ?? 0) > approvers.length)
        refuse(`approvals.approvers lists only ${approvers.length}, and approvals.people nobody`, ...at, "quorum");
      if (given.nativeAllow && given.outcome !== "allow")
        refuse("nativeAllow needs the outcome allow", ...at, "nativeAllow");
      if (given.outcome === "steer" && !given.message)
        refuse("steer needs a message that says what to do instead", ...at, "outcome");
    }
    for (const [place, { name }] of rules.entries()) {
      if (rules.findIndex((other) => other.name === name) < place)
        refuse("another rule has this name", "rules", place, "name");
    }
    for (const [place, { name, publicKey }] of approvers.entries()) {
      const first = approvers.findIndex(
        (other) => other.name === name || Buffer.compare(other.publicKey, publicKey) === 0,
      );
      if (first < place) refuse("another approver has this name or this key", "approvals", "approvers", place);
    }
  });

export type Policy = z.infer<typeof schema>;

/** Every error names the file and the line. */
export function parsePolicy(source: string, path: string): Policy {
  return parseYaml(source, schema, { path, code: "policy_invalid" });
}
