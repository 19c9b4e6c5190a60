/** Every error code, with the HTTP status that it is answered with. */
const statuses = {
  // Commands and the home
  usage: 400,
  not_found: 404,
  file_unreadable: 400,
  file_unwritable: 400,
  format_unsupported: 400,
  config_invalid: 500,
  home_invalid: 500,
  already_running: 409,
  port_busy: 500,
  broker_missing: 500,
  start_failed: 500,
  internal: 500,

  // Events and leases
  json_invalid: 400,
  json_ambiguous: 400,
  event_invalid: 400,
  frame_malformed: 400,
  lease_missing: 401,
  lease_unknown: 401,
  lease_expired: 401,
  lease_revoked: 401,
  lease_forbidden: 403,
  site_refused: 403,
  event_conflict: 409,
  too_large: 413,
  media_type_unsupported: 415,
  event_future: 422,
  rate_limited: 429,
  ledger_unavailable: 503,
  overloaded: 503,
  spool_full: 503,

  // Evidence
  tampered: 500,
  rollback: 500,
  entries_omitted: 500,
  untrusted_key: 500,
  read_only: 500,
  fenced: 500,

  // SQL
  sql_refused: 400,
  sql_invalid: 400,
  sql_limit: 422,
  sql_unrepeatable: 422,

  // Hooks
  settings_invalid: 400,
  self_test_failed: 500,

  // The gateway, runtimes and the vault
  adapter_unknown: 404,
  adapter_invalid: 400,
  selection_altered: 409,
  command_not_found: 404,
  vault_locked: 423,
  vault_damaged: 500,
  vendor_key_missing: 401,
  websocket_unsupported: 426,
  upstream_unreachable: 502,
  sandbox_unavailable: 500,

  // Control
  frozen: 403,
  budget_exhausted: 403,
  policy_missing: 403,
  policy_unsealed: 403,
  policy_invalid: 400,
  approval_refused: 409,

  // SDKs and agent adapters
  agent_unreachable: 502,
  agent_failed: 502,
  agent_timeout: 504,
  action_denied: 403,

  // Provider intents
  invalid_request: 400,
  unknown_capability: 422,
  unsupported_version: 400,
  unsupported_profile: 422,
  missing_trait: 422,
  authority_denied: 403,
  policy_denied: 403,
  credential_unavailable: 503,
  provider_unavailable: 503,
  execution_failed: 502,
  evidence_missing: 502,
  timeout: 504,

  // Witnesses and keys
  witness_unavailable: 503,
  rotation_pending: 409,
  action_present: 409,

  // Teams
  invitation_invalid: 400,
  invitation_used: 409,
  invitation_expired: 410,
  certificate_mismatch: 503,
  machine_unknown: 401,
  machine_revoked: 401,
  not_yours: 403,
  feed_invalid: 503,
  history_conflict: 503,
  policy_stale: 403,
  approval_offline: 403,
  approval_too_large: 403,
  sign_in_refused: 403,

  // Clusters and backups
  not_standby: 409,
} as const;

export type ErrorCode = keyof typeof statuses;

/** The project's one error type. Its message gives the cause, then the remedy. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";
  readonly code: ErrorCode;
  readonly status: number;
  /** How long to wait before trying again, where that can help. */
  readonly retryAfterSeconds: number | undefined;

  constructor(code: ErrorCode, message: string, options: { cause?: unknown; retryAfterSeconds?: number } = {}) {
    super(message, options);
    this.code = code;
    this.status = statuses[code];
    this.retryAfterSeconds = options.retryAfterSeconds;
  }

  /** Rebuilds an error that crossed a process boundary as a code and a message. */
  static from(code: unknown, message: unknown): LedgerError {
    return new LedgerError(isErrorCode(code) ? code : "internal", String(message));
  }

  /** Passes our own errors through, and wraps any other. */
  static of(error: unknown): LedgerError {
    return error instanceof LedgerError ? error : new LedgerError("internal", messageOf(error), { cause: error });
  }
}

/** Whether a producer must keep what was refused with this status, and send it again. */
export function isRetryable(status: number): boolean {
  return status === 401 || status === 429 || status >= 500;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether an error, ours or the system's, has one of these codes. */
export function hasCode(error: unknown, ...codes: readonly (string | number)[]): boolean {
  return typeof error === "object" && error !== null && "code" in error && codes.some((code) => code === error.code);
}

function isErrorCode(code: unknown): code is ErrorCode {
  return typeof code === "string" && Object.hasOwn(statuses, code);
}
