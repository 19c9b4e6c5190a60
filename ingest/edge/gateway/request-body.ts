import type { IncomingMessage } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { LedgerError } from "../../../proto/errors.js";
import { decoded } from "./encoding.js";
import { type HeldBody, maxBodyBytes } from "./held-body.js";
import { JsonScanner } from "./json-scanner.js";
import { Stepper } from "./steps.js";

/** A long conversation is about this many steps, and is received without waiting. */
const ordinarySteps = 16;

/** Receives the whole body, since the lease's models must be checked before any of it is sent on. */
export async function receiveBody(request: IncomingMessage, body: HeldBody): Promise<void> {
  const declared = Number(request.headers["content-length"] ?? 0);
  if (declared > maxBodyBytes) throw tooLarge();
  // A body that there is no room for is still read to its end, because many clients miss an answer that comes earlier.
  let refusal: unknown;
  try {
    body.reserve(declared);
  } catch (error) {
    refusal = error;
  }
  const stepper = new Stepper(async (step) => {
    try {
      if (!refusal) await body.add(step);
    } catch (error) {
      refusal = error;
    }
  }, ordinarySteps);
  const failure = await new Promise<LedgerError | undefined>((resolve) => {
    let bytes = 0;
    const take = (chunk: Buffer): void => {
      bytes += chunk.length;
      if (bytes > maxBodyBytes) return void stop(tooLarge());
      const taken = stepper.write(chunk);
      if (!taken) return;
      request.pause();
      void taken.then(() => request.resume());
    };
    const stop = (error?: LedgerError): void => {
      request.off("data", take);
      resolve(error);
    };
    const cutShort = (): void => stop(new LedgerError("usage", "the request was cut short. Send it again."));
    if (request.destroyed) cutShort();
    request.on("data", take).on("end", stop).on("error", cutShort);
  });
  await stepper.end();
  if (failure ?? refusal) throw failure ?? refusal;
}

function tooLarge(): LedgerError {
  return new LedgerError("too_large", `the request is over the limit of ${maxBodyBytes} bytes. Send less.`);
}

export interface RequestFacts {
  /** The size without the content-encoding. It is absent if the encoding cannot be undone. */
  readonly size?: number;
  /** The model that a JSON body names. */
  readonly model?: string | undefined;
  /** The body names its model more than once, so the vendor could read another one than we do. */
  readonly isAmbiguous?: boolean;
}

export async function examineBody(body: HeldBody, encoding: string | undefined): Promise<RequestFacts> {
  let model: string | undefined;
  let [size, mentions] = [0, 0];
  const member = (key: string, value?: unknown): void => {
    // Servers that are written in Go match keys in any case.
    if (key.toLowerCase() === "model") mentions += 1;
    if (key === "model") model = typeof value === "string" ? value : undefined;
  };
  const enter = (key: string | undefined, isArray: boolean): boolean => {
    if (key !== undefined) member(key);
    return key === undefined && !isArray;
  };
  const [scanner, text] = [new JsonScanner({ enter, member, leave() {} }), new StringDecoder()];
  try {
    for await (const step of decoded(body.read(), encoding)) {
      size += step.length;
      scanner.write(text.write(step));
    }
  } catch {
    return {};
  }
  return scanner.isComplete && size <= maxBodyBytes ? { size, model, isAmbiguous: mentions > 1 } : { size };
}
