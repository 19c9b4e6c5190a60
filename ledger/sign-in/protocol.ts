// What a command or a page and the server say to each other about sign-ins and roles.
import * as z from "zod/mini";
import { grantedRoles, longestSignInMillis } from "./roles.js";

const text = z.string();
const role = z.enum(grantedRoles);

/** A command makes its own token and sends only the hash, so a request that is overheard or replayed gives nothing. */
export const wantedShape = z.object({
  tokenHash: text.check(z.regex(/^[0-9a-f]{64}$/)),
  /** It may approve, acknowledge and administer, as far as the person's roles do. */
  acts: z.boolean(),
  millis: z.int().check(z.gte(1), z.lte(longestSignInMillis)),
});

/** The type of the text that a role key signs: what is wanted, and from which log. */
export const signInText = "sign-in";
export const keySignInShape = z.object({ key: text, signed: text });

export const methodsShape = z.object({
  /** Where a browser starts, if a provider is set up. */ oidc: z.optional(text),
});
export const terminalShape = z.object({ code: text });
/** How long a terminal's code can be entered. */
export const codeMillis = 5 * 60_000;
export const enrolledShape = z.object({ person: text, role });

export const invitedShape = z.object({ invitation: text, id: text, personId: text, expiresAt: text });

export const whoShape = z.object({
  personId: text,
  /** Absent while the vault is locked. */
  person: z.optional(text),
  roles: z.array(text),
  scopes: z.array(text),
  via: text,
  expiresAt: text,
});

export const peopleShape = z.object({
  people: z.array(
    z.object({
      personId: text,
      person: z.nullable(text),
      /** What their keys grant, and what their sign-ins that still hold were given. */
      roles: z.array(text),
      keys: z.number(),
      signIns: z.number(),
    }),
  ),
});

export type Wanted = z.infer<typeof wantedShape>;
export type Who = z.infer<typeof whoShape>;
export type Person = z.infer<typeof peopleShape>["people"][number];
