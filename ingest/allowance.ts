import type { FastifyReply, FastifyRequest } from "fastify";
import { LedgerError } from "../proto/errors.js";

/** Limits how much work is in progress. Work that does not fit is refused at once, and never queued. */
export class Allowance {
  readonly #limit: number;
  #used = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Takes a share, and returns the function that gives it back. */
  take(amount: number): () => void {
    if (this.#used > 0 && this.#used + amount > this.#limit) {
      throw new LedgerError("overloaded", "the ledger has too much in hand. Wait a second, then send the same again.");
    }
    this.#used += amount;
    return () => {
      this.#used -= amount;
    };
  }
}

/** Takes a share for a request's body until its reply is over. */
export function holdBody(bodies: Allowance, request: FastifyRequest, reply: FastifyReply): void {
  // A body of unknown length is guessed at, since its route's limit is far above the usual.
  const { bodyLimit } = request.routeOptions;
  const bytes =
    request.method === "POST" ? Math.min(Number(request.headers["content-length"] ?? bodyLimit / 16), bodyLimit) : 0;
  if (bytes > 0 && !reply.raw.destroyed) reply.raw.once("close", bodies.take(bytes));
}
