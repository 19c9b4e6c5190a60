import { z } from "zod";
import { anyObject, type Capability } from "./capability.js";

const material = z.union([z.string(), anyObject]);
const capabilityId = z.string().regex(/^(?!.*__)[a-z][a-z0-9_]*(\.[a-z0-9][a-z0-9_-]*){1,4}$/);
const labelId = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$/);
const count = z.int().min(0);
const usage = z.strictObject({ input_units: count.optional(), output_units: count.optional(), unit: z.string() });
const chosen = z.array(z.strictObject({ id: labelId, confidence: z.number().min(0).max(1).optional() }));

export const reasoningGenerate = {
  id: "reasoning.generate",
  description: "Have a model write text or structured data from instructions.",
  input: z.strictObject({
    instructions: z.string().min(1).max(200_000),
    context: z.array(material).optional(),
    messages: z
      .array(z.strictObject({ role: z.enum(["user", "assistant", "system"]), content: z.string().min(1).max(1e6) }))
      .min(1)
      .optional(),
    output_schema: anyObject.optional(),
    tools: z
      .array(z.strictObject({ capability: capabilityId, description: z.string().max(2000).optional() }))
      .min(1)
      .optional(),
    max_output_chars: z.int().min(1).optional(),
    language: z
      .string()
      .regex(/^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$/, "write it like en or pt-BR")
      .optional(),
  }),
  output: z.strictObject({
    content: material,
    media_type: z.string().optional(),
    tool_requests: z
      .array(z.strictObject({ capability: capabilityId, input: anyObject, rationale: z.string().optional() }))
      .optional(),
    usage: usage.optional(),
  }),
  mutating: false,
  profiles: ["conversational"],
  traits: ["streaming", "structured_output", "tool_use", "async"],
  gates: { output_schema: "structured_output", tools: "tool_use" },
} satisfies Capability;

export const reasoningClassify = {
  id: "reasoning.classify",
  description: "Have a model choose labels, out of a given set, for one input or many.",
  input: z
    .strictObject({
      labels: z
        .array(z.strictObject({ id: labelId, description: z.string().max(2000).optional() }))
        .min(2)
        .refine((labels) => new Set(labels.map(({ id }) => id)).size === labels.length, "name each label once"),
      input: material.optional(),
      inputs: z.array(material).min(1).max(1000).optional(),
      multi_label: z.boolean().optional(),
      rationale: z.boolean().optional(),
    })
    .refine(({ input, inputs }) => (input === undefined) !== (inputs === undefined), "give one of input and inputs"),
  output: z
    .strictObject({
      labels: chosen.optional(),
      results: z.array(z.strictObject({ index: count, labels: chosen })).optional(),
      rationale: z.string().optional(),
      usage: usage.optional(),
    })
    .refine(({ labels, results }) => !labels !== !results, "give one of labels and results"),
  mutating: false,
  traits: ["batch"],
  gates: { inputs: "batch" },
} satisfies Capability;
