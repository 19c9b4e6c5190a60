import { z } from "zod";
import { agentPattern } from "../../../proto/ids.js";
import { parseDurationMillis } from "../../../proto/time.js";
import { identityRef, resourceRef } from "../capabilities/capability.js";
import { credentialRemedy, variableOf } from "../credentials.js";
import { providerIdPattern } from "../manifest.js";

const longestMillis = 24 * 3_600_000;

const duration = z.string({ error: "write it like 30s or 5m" }).transform((text, context) => {
  try {
    const millis = parseDurationMillis(text);
    if (millis <= longestMillis) return millis;
  } catch {
    // Reported below, with its line.
  }
  context.addIssue("write it like 30s or 5m, and at most 24h");
  return z.NEVER;
});

/** A variable's value is always text. */
const number = z.union(
  [
    z.number(),
    z
      .string()
      .regex(/^\d+(\.\d+)?$/)
      .transform(Number),
  ],
  { error: "give a number" },
);
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const list = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(z.string().min(1)));
const url = z
  .url({ protocol: /^https?$/, error: "write it like https://example.com/api" })
  .refine((address) => !/^\w+:\/\/[^/]*@/.test(address), "put its password in credential");

const common = {
  id: z.string().regex(providerIdPattern, 'use lower-case letters, digits, ".", "_" and "-"').optional(),
  url: url.optional(),
  credential: z.string().refine(variableOf, credentialRemedy).optional(),
  timeout: duration.optional(),
};

const model = {
  ...common,
  model: z.string().min(1),
  maxTokens: number.pipe(z.int().positive()).optional(),
  price: z.strictObject({ input: number.pipe(z.number().min(0)), output: number.pipe(z.number().min(0)) }).optional(),
};

function tracker(repository: z.ZodString, user: z.ZodType<string | number>) {
  const containers = z.record(resourceRef, repository).optional();
  return { ...common, repository, containers, users: z.record(identityRef, user).optional() };
}

const segment = String.raw`(?!\.+(/|$))[\w.-]+`;
const githubName = z.string().regex(new RegExp(`^${segment}/${segment}$`), "write it like OWNER/NAME");
const gitlabPath = z.string().regex(new RegExp(`^${segment}(/${segment})+$`), "write it like GROUP/PROJECT");
const conversation = z.string().regex(/^[CDG][A-Z0-9]+$/, "give a conversation's id, such as C0123456789");
const maxTokensField = z.enum(["max_tokens", "max_completion_tokens"]).optional();

const openai = z.strictObject({ type: z.literal("openai"), ...model, maxTokensField });
const anthropic = z.strictObject({ type: z.literal("anthropic"), ...model });
const mcp = z
  .strictObject({
    type: z.literal("mcp"),
    ...common,
    command: z.array(text).min(1).optional(),
    env: z.record(z.string(), text).optional(),
  })
  .refine(({ command, url }) => !command !== !url, "give one of command and url");
const own = z.strictObject({ type: z.literal("module"), path: z.string(), settings: z.unknown().optional() });

const provider = z.discriminatedUnion("type", [
  openai,
  anthropic,
  z.strictObject({ type: z.literal("slack"), ...common, conversations: z.record(identityRef, conversation) }),
  z.strictObject({ type: z.literal("github"), ...tracker(githubName, text) }),
  z.strictObject({ type: z.literal("gitlab"), ...tracker(gitlabPath, number.pipe(z.int().positive())) }),
  z.strictObject({ type: z.literal("http"), ...common, url }),
  mcp,
  own,
]);

const adapter = z.discriminatedUnion("type", [
  openai,
  anthropic,
  mcp,
  z.strictObject({ type: z.literal("openclaw"), ...common, tools: list.optional() }),
  own,
]);

export const configSchema = z.strictObject({
  version: z.literal(1, "this version of evidence-ledger reads only version 1").default(1),
  providers: z.array(provider).default([]),
  grants: z.array(z.strictObject({ actors: list, capabilities: list })).default([]),
  actors: z.record(identityRef, z.string().regex(agentPattern, "give an agent id")).default({}),
  delegates: z.record(z.string(), list).default({}),
  settleAfter: duration.default(5 * 60_000),
  adapters: z.record(z.string(), adapter).default({}),
  allow: list.default([]),
});

export type IntentsConfig = z.infer<typeof configSchema>;
