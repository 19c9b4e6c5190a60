// The subset of the Agent Event Protocol 0.1 that the ledger takes. Unknown keys are ignored.
import { z } from "zod";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { idPattern } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";

const id = z.string().regex(idPattern, `must match ${idPattern.source}`);
const name = z
  .string()
  .min(1, "must not be empty")
  .refine(
    (text) => text.length <= limits.nameCharacters || [...text].length <= limits.nameCharacters,
    `is longer than ${limits.nameCharacters} characters`,
  );
const named = z.union([name, z.object({ name: name.nullish() }).transform((server) => server.name)]);
/** Some writers quote their numbers. */
const milliseconds = z
  .union(
    [
      z.number(),
      z
        .string()
        .trim()
        .regex(/^\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i, "must be a number")
        .transform(Number),
    ],
    { error: "must be a number" },
  )
  .pipe(z.number().min(0, "must not be negative"));

const schema = z.object({
  aep_version: z.literal("0.1"),
  id,
  type: z.enum(["action.requested", "action.completed", "action.failed", "action.denied"]),
  time: z.string(),
  agent: z.object({ slug: name }),
  action: z.object({
    id,
    type: z.enum(["tool_call", "skill_use", "subagent_spawn", "other"]),
    status: z.string().nullish(),
    input: z.unknown().optional(),
    output: z.unknown().optional(),
  }),
  tool: z
    .object({ type: z.enum(["native", "mcp", "connector", "extension", "other"]), name, server: named.nullish() })
    .nullish(),
  skill: z.object({ name }).nullish(),
  server: named.nullish(),
  session: z.object({ id: z.string().nullish() }).nullish(),
  decision: z.object({ outcome: z.string().nullish() }).nullish(),
  metrics: z.object({ duration_ms: milliseconds.nullish() }).nullish(),
});

export type AepEvent = z.infer<typeof schema>;

const failures = ["failure", "timeout", "cancelled"];

/** Whether an `action.status` fits each type of event. */
const statusFits: Record<AepEvent["type"], (status: string) => boolean> = {
  "action.requested": (status) => status !== "success" && !failures.includes(status),
  "action.completed": (status) => status === "success",
  "action.failed": (status) => failures.includes(status),
  "action.denied": (status) => status !== "success",
};

let compiled: typeof schema | undefined;

export function parseAep(json: unknown): AepEvent {
  if (isObject(json) && "aep" in json && !("aep_version" in json)) {
    throw invalidAep(
      '"aep" marks another protocol of the same name; this is the Agent Event Protocol, which has "aep_version"',
    );
  }
  compiled ??= z.compile(schema);
  const parsed = compiled.safeParse(json);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const problem = issue?.message.endsWith("received undefined") ? "is required" : issue?.message;
    throw invalidAep(`${issue?.path.join(".") || "the event"}: ${problem}`);
  }
  const event = parsed.data;
  const { type, action, tool, decision } = event;
  if (action.type === "tool_call" && !tool) throw invalidAep("tool: is required for a tool_call");
  if (action.type === "skill_use" && !event.skill) throw invalidAep("skill.name: is required for a skill_use");
  if (tool?.type === "mcp" && !event.server && !tool.server)
    throw invalidAep("server.name: is required for an MCP tool");
  if (action.status && !statusFits[type](action.status))
    throw invalidAep(`action.status: contradicts the type ${type}`);
  if (decision?.outcome && (decision.outcome === "denied") !== (type === "action.denied")) {
    throw invalidAep(`decision.outcome: contradicts the type ${type}`);
  }
  return event;
}

export function invalidAep(problem: string): LedgerError {
  return new LedgerError("event_invalid", `${problem}. Correct the event and send it again.`);
}
