// One HTTP exchange with a vendor. It never retries a write, and it knows whether one left this machine.
import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import retry from "p-retry";
import type { z } from "zod";
import { httpRequest, retryAfter } from "../../infra/http-client.js";
import { hasCode, messageOf } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import type { Dispatch } from "./credentials.js";
import { ProviderError } from "./failure.js";

export interface Vendor {
  /** Its name in messages. */
  readonly name: string;
  readonly url: string;
  headers(secret: string | undefined): Record<string, string | undefined>;
}

export interface Exchange<Reply> {
  /** Naming one makes the request a write. The default is GET, or POST with a body or a form. */
  readonly method?: "POST" | "PUT" | "PATCH" | "DELETE";
  /** It is added to the vendor's `url`. Either may have a query of its own. */
  readonly path: string;
  readonly query?: Record<string, string | undefined>;
  /** A write, as JSON. */
  readonly body?: unknown;
  /** Without a `method` it is a read, for APIs that take every call by POST. */
  readonly form?: Record<string, string | undefined>;
  readonly reply: z.ZodType<Reply>;
}

interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

export function bearer(secret: string | undefined): Record<string, string | undefined> {
  return { authorization: secret && `Bearer ${secret}` };
}

/** Gives the checked reply, or throws a ProviderError that says whether the vendor may have acted. */
export async function exchange<Reply>(
  vendor: Vendor,
  dispatch: Dispatch,
  wanted: Exchange<Reply>,
): Promise<{ reply: Reply; headers: IncomingHttpHeaders }> {
  const writes = isWrite(wanted);
  let pauseMillis: number | undefined;
  const attempt = async (): Promise<Answer> => {
    pauseMillis = undefined;
    const answer = await send(vendor, dispatch, wanted);
    if (answer.status < 300) return answer;
    if (isRateLimit(answer)) pauseMillis = retryAfter(answer.headers["retry-after"], Date.now());
    throw statusError(vendor, answer, writes, dispatch);
  };
  // Only a rate limit is waited out, and only if the vendor says for how long.
  const shouldRetry = async (): Promise<boolean> => {
    const millis = Math.max(1000, pauseMillis ?? Number.POSITIVE_INFINITY);
    return Date.now() + millis < dispatch.deadline && sleep(millis, true);
  };
  const retries = !writes && dispatch.patient ? Number.POSITIVE_INFINITY : 0;
  const answer = await retry(attempt, { retries, minTimeout: 0, shouldRetry });
  const parsed = wanted.reply.safeParse(jsonIn(answer.text));
  if (parsed.success) return { reply: parsed.data, headers: answer.headers };
  throw new ProviderError("execution_failed", `${vendor.name}'s reply could not be read. Check its url.`, {
    uncertain: writes,
  });
}

const maxReplyBytes = 32 * 1024 * 1024;
const neverConnected = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

async function send(vendor: Vendor, dispatch: Dispatch, wanted: Exchange<unknown>): Promise<Answer> {
  const credentials = vendor.headers(dispatch.credential());
  const [type, text] = wanted.form
    ? ["application/x-www-form-urlencoded", `${parametersOf(wanted.form)}`]
    : ["application/json; charset=utf-8", JSON.stringify(wanted.body)];
  let sent = false;
  // No vendor acts on headers alone, so a request counts as sent when its body is.
  const beforeBody = (): void => {
    // The signal's timer stops while a machine sleeps, and the clock does not.
    if (Date.now() >= dispatch.deadline) throw new Error("the deadline passed");
    sent = true;
  };
  try {
    const url = urlOf(vendor, wanted);
    // With no body to watch, a write counts as sent unless the error shows otherwise.
    if (!text && isWrite(wanted)) {
      dispatch.signal.throwIfAborted();
      sent = true;
    }
    const { status, headers, body } = await httpRequest(url, {
      method: wanted.method,
      headers: { accept: "application/json", ...(text && { "content-type": type }), ...credentials },
      body: text || undefined,
      signal: dispatch.signal,
      maxReplyBytes,
      beforeBody,
    });
    return { status, headers, text: new TextDecoder().decode(body) };
  } catch (error) {
    const cause = dispatch.signal.aborted ? "timed out" : dispatch.redact(messageOf(error));
    if (!sent || hasCode(error, ...neverConnected))
      throw new ProviderError("provider_unavailable", `${vendor.name} was not reached (${cause}). Try again.`);
    const code = dispatch.signal.aborted ? "timeout" : "provider_unavailable";
    throw new ProviderError(code, `${vendor.name} got the request, but its reply was lost (${cause}).`, {
      uncertain: true,
    });
  }
}

function isWrite({ method, body }: Exchange<unknown>): boolean {
  return body !== undefined || (method !== undefined && !/^(GET|HEAD)$/i.test(method));
}

function urlOf(vendor: Vendor, { path, query = {} }: Exchange<unknown>): URL {
  const base = new URL(vendor.url);
  const url = new URL(base.origin + base.pathname.replace(/\/*$/, "/") + path.replace(/^\//, ""));
  for (const [key, value] of [...base.searchParams, ...parametersOf(query)]) url.searchParams.append(key, value);
  return url;
}

function parametersOf(values: Record<string, string | undefined>): URLSearchParams {
  return new URLSearchParams(Object.entries(values).flatMap(([key, value]) => (value ? [[key, value]] : [])));
}

function statusError(vendor: Vendor, answer: Answer, writes: boolean, { redact }: Dispatch): ProviderError {
  const { status } = answer;
  const said = `${vendor.name} answered ${status}: ${redact(reasonIn(answer.text))}`;
  const transient = status >= 500 || status === 408 || isRateLimit(answer);
  const code = status === 401 ? "credential_unavailable" : transient ? "provider_unavailable" : "execution_failed";
  // 303 is the one redirect that follows a write which took place.
  const uncertain = writes && (status >= 500 || status === 303);
  return new ProviderError(code, said, { uncertain, answered: !uncertain, status });
}

/** GitHub's rate limits may come as 403. */
function isRateLimit({ status, headers, text }: Answer): boolean {
  if (status !== 403) return status === 429;
  return "retry-after" in headers || headers["x-ratelimit-remaining"] === "0" || /rate limit/i.test(text);
}

function reasonIn(text: string): string {
  const body = jsonIn(text);
  if (!isObject(body)) return text || "no reason given";
  const reason = isObject(body.error) ? body.error.message : (body.message ?? body.error);
  return typeof reason === "string" ? reason : JSON.stringify(reason ?? body);
}

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
