import { type ErrorCode, hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";

export const maxMessageCharacters = 512;

export interface Circumstances {
  /** The vendor may have acted. Without this, the error says that it did not. */
  readonly uncertain?: boolean;
  /** The vendor itself said so. */
  readonly answered?: boolean;
  /** The HTTP status that it answered with. */
  readonly status?: number;
  /** What a model call cost, though it failed. */
  readonly llm?: Event["llm"];
}

/** Why a provider or an adapter did not complete. Any other error leaves a mutation's outcome unknown. */
export class ProviderError extends LedgerError {
  readonly circumstances: Circumstances;

  constructor(code: ErrorCode, message: string, circumstances: Circumstances = {}) {
    super(code, oneLine(message));
    this.circumstances = circumstances;
  }
}

/** Anything thrown, as a ProviderError that holds none of these secrets. */
export function failureOf(thrown: unknown, redact: (text: string) => string): ProviderError {
  const message = redact(messageOf(thrown));
  return thrown instanceof ProviderError
    ? new ProviderError(thrown.code, message, thrown.circumstances)
    : new ProviderError("execution_failed", message, { uncertain: true });
}

export function invalid(message: string): ProviderError {
  return new ProviderError("invalid_request", message);
}

/** Whether sending the same request later may succeed. */
export function isTransient(code: string): boolean {
  return hasCode({ code }, "provider_unavailable", "timeout", "ledger_unavailable");
}

/** Bounded text with no control characters, which is safe to show anywhere. */
export function oneLine(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\s]+/gu, " ").trim();
  return line.length > maxMessageCharacters ? `${line.slice(0, maxMessageCharacters - 1).toWellFormed()}…` : line;
}
