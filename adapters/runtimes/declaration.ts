// What an adapter says of itself. It is a claim: a capability receipt says how much of it holds for one agent.
import { z } from "zod";
import { hookProviderIds } from "../../ledger/state/installs.js";
import { codePattern } from "../../proto/ids.js";
import { directVendors } from "../vendors/list.js";

export type Route = `/${string}`;
export const routes: readonly Route[] = directVendors.map(({ name }): Route => `/${name}`);

// biome-ignore format: a vocabulary reads best as a sentence
const eventNames = ["agent_process_started", "agent_process_exited", "stdout", "stderr", "llm_request", "llm_response", "tool_call", "tool_result"] as const;

/** What must hold for an event or a control to be effective. */
export const conditions = {
  run: 'the agent is started with "ledger adapters run" or "ledger wrap"',
  route: "the signed selection routes its model calls through the gateway",
  hook: "a sound hook is installed, in either mode",
  control_hook: "a sound hook is installed in control mode",
  sdk: "the agent's own code calls the SDK",
} as const;
export type Condition = keyof typeof conditions;

const code = z.string().regex(codePattern, "use lower-case letters, digits, and _ . : -");
const words = z.string().min(1).max(300);
const condition = z.enum(Object.keys(conditions) as Condition[]);
const packageName = z.string().regex(/^[@\w][\w./-]{0,120}$/, "give a package's name");
/** YAML reads a bare 1.10 as the number 1.1. */
const versionHint = 'give a version such as 1.0.0, or "1.10" in quotes';
const placeholders = /^(?:[^{}\0]|\{(?:gateway|lease|model)\})*$/;

const variables = z
  .record(
    z.string().regex(/^[A-Za-z_]\w*$/),
    z
      .union([z.string(), z.int(), z.boolean(), z.null()], { error: "give text, in quotes" })
      .transform((value) => String(value ?? ""))
      .pipe(z.string().max(300).regex(placeholders, "use only {gateway}, {lease} and {model}")),
  )
  .default({});

const probe = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("command"), program: words, args: z.array(words).default(["--version"]) }),
  z.strictObject({ type: z.enum(["python", "node", "nuget"]), package: packageName }),
  /** The Python SDK that the runner puts on PYTHONPATH. */
  z.strictObject({ type: z.literal("python_sdk") }),
  /** Shows only that programs can run here, not which agent will. */
  z.strictObject({ type: z.literal("host") }),
]);

export const declarationSchema = z.strictObject({
  id: code,
  title: words,
  /** Of the declaration, not of the runtime. */
  version: z.string(versionHint).regex(/^\d[\w.+-]{0,31}$/, versionHint),
  /** What runs when no command is given. */
  command: z.array(words).max(16).default([]),
  /** The first to find the runtime counts. */
  probes: z.array(probe).min(1).max(8),
  routes: z.array(z.enum(routes)).default([]),
  /** Beside those of its routes. One that needs `{model}` is set only when a model is selected, and an empty one is unset. */
  variables,
  /** Over those, when a person is at the terminal. */
  terminalVariables: variables,
  /** The runtime may have its own login, which an API key in its environment would override. */
  ownLogin: z.boolean().default(false),
  /** The provider whose hooks can watch it. */
  hook: z.enum(hookProviderIds).optional(),
  events: z.partialRecord(z.enum(eventNames), condition),
  controls: z.partialRecord(z.enum(["allow", "deny", "ask", "steer"]), condition).default({}),
  blindSpots: z.record(code, words).default({}),
  /** The real runtime that it has been run against, if any. */
  testedWith: words.nullable().default(null),
});

export type Declaration = z.infer<typeof declarationSchema>;
export type Probe = Declaration["probes"][number];

export interface Adapter extends Declaration {
  readonly source: "built_in" | "plugin";
}
