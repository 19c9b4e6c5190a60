import { AsyncLocalStorage } from "node:async_hooks";
import { isPromise } from "node:util/types";
import type { Channel } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { newId } from "../../proto/ids.js";
import { refused } from "../../proto/receipt.js";
import { Action, type Emit, type Receipt } from "./action.js";
import { type Connection, linkFor } from "./connect.js";
import { type Defaults, draftOf, type Facts, idOf, type Subject } from "./facts.js";
import type { Link } from "./link.js";
import { warn } from "./warn.js";

export interface Scope extends Defaults {
  /** Told of each event as it is made. Its digests and session are set by the time that its receipt comes. */
  readonly onEvent?: ((event: Event, receipt: Promise<Receipt>) => void) | undefined;
}

export interface ClientOptions extends Connection, Scope {}

/** The action whose function is running, which is the parent of any that starts meanwhile. */
const running = new AsyncLocalStorage<Subject>();

/** Runs `work` under an action that was started apart from it, as a framework's hooks must. */
export function runUnder<T>(action: Pick<Subject, "id" | "session">, work: () => T): T {
  return running.run(action, work);
}

/** Finds the ledger through `LEDGER_URL` and `LEDGER_LEASE`, else through the home. It never throws. */
export function createClient(options?: ClientOptions): Client {
  const { LEDGER_SESSION, LEDGER_PARENT_ACTION } = process.env;
  const { session = LEDGER_SESSION, parent = LEDGER_PARENT_ACTION, agentId } = options ?? {};
  return new Client(linkFor(options ?? {}), { ...options, session, parent }, agentId);
}

/** A client for the ledger's own observers, which speak over the home's socket and so choose their channel. */
export function createHomeClient(channel: Channel, options: Pick<Connection, "agentId" | "home"> & Scope): Client {
  const { LEDGER_SESSION, LEDGER_PARENT_ACTION } = process.env;
  const { session = LEDGER_SESSION, parent = LEDGER_PARENT_ACTION } = options;
  return new Client(linkFor(options, channel), { ...options, session, parent }, undefined);
}

/** Records an agent's actions. Nothing in it throws but the caller's own function, and no receipt rejects. */
export class Client {
  readonly #link: Link;
  readonly #scope: Scope;
  readonly #claimedAgent: string | undefined;

  constructor(link: Link, scope: Scope, claimedAgent: string | undefined) {
    this.#link = link;
    this.#scope = scope;
    this.#claimedAgent = claimedAgent;
  }

  /** A client on the same connection with other defaults, such as one run's session. */
  with(scope: Scope): Client {
    const stated = Object.entries(scope ?? {}).filter(([, value]) => value !== undefined);
    return new Client(this.#link, { ...this.#scope, ...Object.fromEntries(stated) }, this.#claimedAgent);
  }

  /** Records a request. Finish the action that it returns. */
  start(facts: Facts): Action {
    return new Action(this.#emit, this.#actionOf(facts ?? {}), facts ?? {});
  }

  /** Records an action around `work`, whose result or error passes through unchanged, at once or as a promise. */
  record<T>(facts: Facts, work: (action: Action) => T): T {
    const subject = this.#actionOf(facts ?? {});
    const action = new Action(this.#emit, subject, facts ?? {});
    const failed = (error: unknown): never => {
      action.fail(error);
      throw error;
    };
    const completed = <Result>(output: Result): Result => {
      action.complete({ output });
      return output;
    };
    try {
      const result = running.run(subject, work, action);
      if (!(result instanceof Promise || isPromise(result))) {
        if (!isThenable(result)) return completed(result);
        // A query builder starts its work at each `then`, so waiting for it here would do that work twice.
        action.finish("unknown", { cause: "not_a_promise" });
        return result;
      }
      // A new promise, so that a rejection which the agent ignores is still reported as unhandled.
      if (result.constructor === Promise) return result.then(completed, failed) as T;
      // A subclass has methods of its own, which the agent may want. A promise of another realm is here too.
      result.then(completed, (error: unknown) => action.fail(error));
      return result;
    } catch (error) {
      return failed(error);
    }
  }

  /** Records a fact that changes no action's state. With `id` it is a note on that action. */
  note(facts: Facts): Promise<Receipt> {
    return this.#emit(this.#subjectOf(facts ?? {}, facts?.id, facts?.kind), "note", facts ?? {});
  }

  /** Waits until every event so far is logged or refused, spooled ones too. Says whether that was in time. */
  flush(timeoutMillis = 5000): Promise<boolean> {
    return this.#link.flush(timeoutMillis);
  }

  #actionOf(facts: Facts): Subject & { readonly id: string } {
    return this.#subjectOf(facts, facts.id ? idOf(facts.id) : newId("act"), facts.kind ?? "tool");
  }

  #subjectOf<Id>(facts: Facts, id: Id, kind: Subject["kind"]): Omit<Subject, "id"> & { readonly id: Id } {
    const scope = this.#scope;
    const outer = running.getStore();
    return {
      id,
      kind,
      name: facts.name,
      callId: facts.callId,
      session: facts.session ?? scope.session ?? outer?.session,
      parent: facts.parent ?? outer?.id ?? scope.parent,
      adapter: facts.adapter ?? scope.adapter ?? "node-sdk",
      project: facts.project ?? scope.project,
    };
  }

  readonly #emit: Emit = (subject, phase, details) => {
    let receipt: Promise<Receipt> | undefined;
    try {
      const draft = draftOf(subject, phase, details, this.#claimedAgent);
      receipt = this.#link.send(draft);
      this.#scope.onEvent?.(draft.event, receipt);
    } catch (error) {
      warn(refused(error));
      receipt ??= Promise.resolve({ state: "refused", ...refused(error) });
    }
    return receipt;
  };
}

function isThenable(value: unknown): boolean {
  try {
    return typeof Object(value).then === "function";
  } catch {
    // A strict proxy throws at any member that it lacks.
    return false;
  }
}
