import type { IncomingMessage } from "node:http";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { isObject } from "../../../proto/fields.js";
import { parseStrictJson } from "../../../proto/json.js";
import { maxBodyBytes } from "./encoding.js";

/** The whole body, since the lease's models must be checked before any of it is sent on. */
export function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBodyBytes) return void chunks.push(chunk);
      chunks.length = 0;
      reject(new LedgerError("too_large", `the request is over the limit of ${maxBodyBytes} bytes. Send less.`));
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    const cutShort = (): void => reject(new LedgerError("usage", "the request was cut short. Send it again."));
    if (request.destroyed) cutShort();
    request.on("error", cutShort);
  });
}

/** The model that a JSON body names. With `strictly`, a body that two readers could read two ways is refused. */
export function modelIn(body: Buffer | undefined, strictly: boolean): string | undefined {
  try {
    const text = body?.toString().trim() ?? "";
    const document: unknown = strictly ? parseStrictJson(text) : JSON.parse(text);
    return isObject(document) && typeof document.model === "string" ? document.model : undefined;
  } catch (error) {
    if (hasCode(error, "json_ambiguous", "event_invalid")) throw error;
    return undefined;
  }
}
