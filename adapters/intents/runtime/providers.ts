import { LedgerError } from "../../../proto/errors.js";
import { defaultTimeouts, dispatchOf, type Variables } from "../credentials.js";
import { failureOf } from "../failure.js";
import type { Provider, RemoteProvider } from "../provider.js";

export interface Health {
  readonly id: string;
  readonly healthy: boolean;
  readonly capabilities: readonly string[];
  readonly problem?: string;
}

const probeMillis = 10_000;

/** A runtime's providers, in the order of preference. */
export class Providers {
  readonly #sources: readonly (Provider | RemoteProvider)[];
  readonly #variables: Variables;
  readonly #connected = new Map<string, Provider>();

  constructor(sources: readonly (Provider | RemoteProvider)[], variables: Variables) {
    const twin = sources.find(({ id }, place) => sources.findIndex((other) => other.id === id) < place);
    if (twin) throw new LedgerError("config_invalid", `two providers have the id ${twin.id}. Give each its own.`);
    this.#sources = sources;
    this.#variables = variables;
  }

  /** It throws at a remote provider that does not answer: skipping that one would let an outage pick the vendor. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Provider> {
    for (const source of this.#sources) yield await this.#open(source);
  }

  async named(id: string | undefined): Promise<Provider | undefined> {
    const source = this.#sources.find((one) => one.id === id);
    return source && this.#open(source);
  }

  health(): Promise<Health[]> {
    return Promise.all(
      this.#sources.map(async (source): Promise<Health> => {
        const dispatch = dispatchOf(source.credential, this.#variables, probeMillis);
        let capabilities: string[] = [];
        try {
          const provider = await this.#open(source);
          capabilities = provider.implements.map(({ capability }) => capability.id);
          await provider.health(dispatch);
          return { id: source.id, healthy: true, capabilities };
        } catch (error) {
          return { id: source.id, healthy: false, capabilities, problem: failureOf(error, dispatch.redact).message };
        }
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.#sources.map((source) => source.close?.()));
  }

  async #open(source: Provider | RemoteProvider): Promise<Provider> {
    if (!("connect" in source)) return source;
    const dispatch = dispatchOf(source.credential, this.#variables, source.timeoutMillis ?? defaultTimeouts.toolMillis);
    try {
      const provider = this.#connected.get(source.id) ?? (await source.connect(dispatch));
      this.#connected.set(source.id, provider);
      return provider;
    } catch (error) {
      throw failureOf(error, dispatch.redact);
    }
  }
}
