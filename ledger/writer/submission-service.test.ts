import { expect, test } from "vitest";
import { encodeSubmission } from "../../proto/frame.js";
import { evidence } from "../../proto/generated/wire.js";
import { decodeReceipt } from "../../proto/receipt.js";
import { serveSubmissions } from "./submission-service.js";

test("while commits are held up, the writer takes in 32 MiB and an operator's record, and refuses the rest for now", () => {
  let deliver: any;
  const held: any[] = [];
  const parts: any = {
    connection: { subscribe: (_: string, { callback }: any) => (deliver = callback) },
    store: { checkpoint: { note: "signed" } },
    halt: expect.unreachable,
  };
  serveSubmissions(parts, { submit: (_: unknown, onSigned: unknown) => held.push(onSigned) } as any, () => 0);
  const replies: Uint8Array[] = [];
  const send = (channel: "api" | "ledger") =>
    deliver(null, {
      data: encodeSubmission({ agent: "a", channel, events: [{ bytes: new Uint8Array(2 ** 20) }] }),
      respond: (reply: Uint8Array) => replies.push(evidence.v1.SubmissionReply.decode(reply).receipt),
    });

  for (let sent = 0; sent < 33; sent += 1) send("api");
  send("ledger");
  expect([held.length, replies.length]).toEqual([33, 1]);
  expect(() => decodeReceipt(replies[0]!)).toThrow(expect.objectContaining({ code: "overloaded", status: 503 }));

  for (const onSigned of held.splice(0)) onSigned([{ status: 201, index: 7 }]);
  expect(decodeReceipt(replies[1]!)).toEqual({ checkpoint: "signed", results: [{ status: 201, index: 7 }] });
  send("api");
  expect(held).toHaveLength(1);
});
