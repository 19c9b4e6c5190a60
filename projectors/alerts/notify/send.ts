// One attempt to deliver a notice. A webhook is signed as the Standard Webhooks specification says.
import { createHmac } from "node:crypto";
import { HttpFailure, httpRequest, retryAfter } from "../../../infra/http-client.js";
import type { Destination } from "./destinations.js";
import type { Notice } from "./notice.js";
import { slackMessage } from "./slack.js";

const timeoutMillis = 10_000;

export interface Failure {
  /** It never quotes the URL or the reply, since it is shown and logged. */
  readonly problem: string;
  /** The receiver objects to this message, and may still take others. */
  readonly isRefusal: boolean;
  readonly retryAfterMillis?: number | undefined;
}

export async function send(notice: Notice, { type, url, secret }: Destination): Promise<Failure | undefined> {
  const body = JSON.stringify(type === "slack" ? slackMessage(notice) : notice);
  const headers = {
    "content-type": "application/json",
    ...(type === "webhook" && signed(notice.id, body, secret)),
  };
  try {
    const signal = AbortSignal.timeout(timeoutMillis);
    const reply = await httpRequest(url, { headers, body, signal, maxReplyBytes: 0 });
    if (reply.status < 300) return undefined;
    const retryAfterMillis = retryAfter(reply.headers["retry-after"], Date.now());
    const isRefusal = [400, 403, 406, 413, 422].includes(reply.status) && retryAfterMillis === undefined;
    return { problem: `it answered HTTP ${reply.status}`, isRefusal, retryAfterMillis };
  } catch (error) {
    const code =
      error instanceof HttpFailure ? error.code.replace(/^(?:timed_out|no_answer)$/, "no answer") : "no answer";
    return { problem: `it could not be reached (${code})`, isRefusal: false };
  }
}

function signed(id: string, body: string, secret: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}
