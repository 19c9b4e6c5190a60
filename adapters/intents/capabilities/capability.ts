import { z } from "zod";
import { limits } from "../../../proto/limits.js";

export type Fields = Record<string, unknown>;

/** Something that a caller may ask for, in terms that name no vendor. */
export interface Capability<Input = Fields, Output = Fields> {
  readonly id: string;
  readonly description: string;
  readonly input: z.ZodType<Input>;
  readonly output: z.ZodType<Output>;
  /** Whether it changes the world, so that an interruption leaves its outcome unknown. */
  readonly mutating: boolean;
  readonly profiles?: readonly string[];
  readonly traits?: readonly string[];
  /** The trait that a provider needs before it may be given each of these input fields. */
  readonly gates?: Readonly<Record<string, string>>;
  /** What the log keeps, as paths such as `work.ref` or `recipients[]`. Name only references and times. */
  readonly facts?: { readonly input: readonly string[]; readonly output: readonly string[] };
}

export const identityRef = z
  .string()
  .max(limits.nameCharacters - 64)
  .regex(/^identity:\/\/[a-z0-9][a-z0-9._-]*\/\S+$/, "write it like identity://team/support");

export const resourceRef = z
  .string()
  .max(limits.nameCharacters - 64)
  .regex(/^(?!secret:)[a-z][a-z0-9+.-]*:\S+$/, "write it like resource://github/OWNER/REPO/issues/7");

export const timestamp = z.iso.datetime({ offset: true });
export const anyObject = z.record(z.string(), z.unknown());

export function distinct(item: z.ZodType<string>): z.ZodArray<z.ZodType<string>> {
  return z.array(item).refine((items) => new Set(items).size === items.length, "name each item once");
}

/** The first thing wrong with a value, without quoting the value. */
export function problemIn(error: z.ZodError, whole: string): string {
  const [issue] = error.issues;
  return `${[whole, ...(issue?.path ?? [])].join(".")}: ${issue?.message}`;
}

/** A capability's id as the name of a tool, which may hold no dot. */
export function toolNameOf(capability: string): string {
  return capability.replaceAll(".", "__");
}

export function jsonSchemaOf(schema: z.ZodType): Fields {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}
