import { z } from "zod";
import { anyObject, type Capability, distinct, identityRef, resourceRef } from "./capability.js";

const attachment = z.strictObject({
  name: z.string().min(1).max(256),
  media_type: z.string().regex(/^[a-z]+\/[A-Za-z0-9.+-]+$/),
  uri: z.url().max(2048),
  size: z.int().min(0).optional(),
  digest: z.string().optional(),
});

export const communicationSend = {
  id: "communication.send",
  description: "Send a message to people or teams.",
  input: z
    .strictObject({
      recipients: distinct(identityRef).min(1),
      subject: z.string().min(1).max(998).optional(),
      content: z.string().max(100_000).optional(),
      data: anyObject.optional(),
      rich_content: z
        .strictObject({ format: z.enum(["markdown", "html"]), body: z.string().min(1).max(200_000) })
        .optional(),
      attachments: z.array(attachment).min(1).max(50).optional(),
      thread: resourceRef.optional(),
    })
    .refine(({ content, data }) => content !== undefined || data !== undefined, "give content or data"),
  output: z.strictObject({
    message: z.strictObject({ ref: resourceRef }),
    accepted_recipients: distinct(identityRef),
    rejected_recipients: z
      .array(z.strictObject({ recipient: identityRef, reason: z.string().min(1).max(512) }))
      .optional(),
  }),
  mutating: true,
  profiles: ["email", "chat", "sms", "push", "structured"],
  traits: ["attachments", "delivery_receipt", "rich_text", "threading"],
  gates: { attachments: "attachments", rich_content: "rich_text", thread: "threading" },
  facts: { input: ["recipients[]", "thread"], output: ["message.ref", "accepted_recipients[]"] },
} satisfies Capability;
