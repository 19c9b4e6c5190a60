// What `ledger actions` may be asked. A joined machine sends it to its server.
import * as z from "zod/mini";

const text = z.optional(z.string().check(z.maxLength(4096)));

export const actionFilterShape = z.object({
  agent: text,
  session: text,
  since: text,
  verdict: text,
  state: text,
  /** Patterns, of which a file that the action named must match one. */
  paths: z.optional(z.array(z.string().check(z.maxLength(4096))).check(z.minLength(1), z.maxLength(2))),
  host: text,
  limit: z.int().check(z.gte(0)),
});

export type ActionFilter = z.infer<typeof actionFilterShape>;
