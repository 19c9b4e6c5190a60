// An invitation is one word that holds all that a machine needs in order to join, and to know that it has the right server.
import { hash } from "node:crypto";
import * as z from "zod/mini";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";

const prefix = "evlinv1";

const invitationShape = z.object({
  url: z.string(),
  /** The SHA-256 of the server's certificate, in hex. */
  certificate: z.string(),
  /** The log's verifier key. */
  key: z.string(),
  secret: z.string(),
  /** The role that it also grants, to one key. */
  role: z.optional(z.string()),
});

export type InvitationText = z.infer<typeof invitationShape>;

export function formatInvitation(invitation: InvitationText): string {
  const body = Buffer.from(JSON.stringify(invitation)).toString("base64url");
  return `${prefix}.${body}.${checkOf(body)}`;
}

/** Mail and chat programs wrap long lines and add quotes, so those do not count. */
export function parseInvitation(text: string): InvitationText {
  const [, version, body = "", check] = /^evlinv(\d+)\.([\w-]+)\.(\w+)$/.exec(text.replace(/[\s"'`]/g, "")) ?? [];
  if (Number(version) > 1)
    throw new LedgerError("format_unsupported", "the invitation is from a newer version. Upgrade evidence-ledger.");
  const invitation =
    check === checkOf(body) && invitationShape.safeParse(parsedJson(Buffer.from(body, "base64url"))).data;
  if (invitation) return invitation;
  throw new LedgerError(
    "invitation_invalid",
    `that is not a whole invitation: it was mistyped or cut short. Copy all that "ledger invite" printed, from "${prefix}" on.`,
  );
}

export function invitationIdOf(secret: string): string {
  return `inv_${hash("sha256", secret).slice(0, 16)}`;
}

function checkOf(body: string): string {
  return hash("sha256", body).slice(0, 8);
}
