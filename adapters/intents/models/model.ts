import type { z } from "zod";
import { type Billed, emptyReply } from "../../../ingest/edge/gateway/vendor.js";
import { boundedName, type Event } from "../../../proto/event.js";
import { isObject } from "../../../proto/fields.js";
import { createPricer } from "../../vendors/prices.js";
import { tokensOf } from "../../vendors/usage.js";
import type { Fields } from "../capabilities/capability.js";
import {
  type Dispatch,
  defaultTimeouts,
  dispatchOf,
  processVariables,
  redacted,
  type Variables,
} from "../credentials.js";
import { invalid, ProviderError } from "../failure.js";
import type { ProviderSettings } from "../providers/settings.js";
import { exchange, jsonIn, type Vendor } from "../vendor-http.js";
import { schemaChecker } from "./json-schema.js";

export interface ModelRequest {
  readonly system?: string | undefined;
  readonly messages: readonly { readonly role: "user" | "assistant"; readonly content: string }[];
  readonly maxTokens?: number | undefined;
  /** A JSON Schema of an object, which the answer must fit. */
  readonly schema?: Fields | undefined;
  readonly tools?: readonly { readonly name: string; readonly description?: string; readonly schema: Fields }[];
}

export interface ModelResponse {
  /** An object if there was a schema. It is empty only beside tool calls. */
  readonly content: string | Fields;
  readonly toolCalls: readonly { readonly name: string; readonly input: Fields }[];
  readonly usage: NonNullable<Event["llm"]>;
}

export interface ModelAdapter {
  readonly model: string;
  /** Throws a ProviderError for a refusal, a cut-off answer, or one that breaks the schema. */
  complete(request: string | ModelRequest, dispatch?: Dispatch): Promise<ModelResponse>;
  /** Whether the vendor is reachable and takes the credential. It never throws, and costs nothing. */
  validate(): Promise<boolean>;
  /** In US dollars. It gives nothing for a model whose price is not known. */
  estimateCost(inputTokens: number, outputTokens: number): number | undefined;
}

export interface ModelSettings extends ProviderSettings {
  readonly model: string;
  readonly maxTokens?: number | undefined;
  /** US dollars for a million tokens, in place of the built-in price list. */
  readonly price?: { readonly input: number; readonly output: number } | undefined;
  /** Where the credential is looked up. The default is the environment. */
  readonly variables?: Variables | undefined;
}

/** A vendor's reply, in common terms. */
export interface Reply {
  readonly ending: "finished" | "truncated" | "refused";
  readonly text: string;
  /** The structured answer, where the vendor gives it apart from the text. */
  readonly structured?: unknown;
  readonly toolCalls: ModelResponse["toolCalls"];
  readonly model: string | undefined;
  readonly billed: readonly Billed[];
}

/** What differs between model APIs. */
export interface Dialect {
  readonly id: "openai" | "anthropic";
  readonly vendor: Vendor;
  readonly path: string;
  readonly reply: z.ZodType<Reply>;
  body(request: ModelRequest): object;
  /** A free read that needs the credential. */
  probe(dispatch: Dispatch): Promise<unknown>;
}

export function modelAdapter(dialect: Dialect, settings: ModelSettings): ModelAdapter {
  const { model, price, credential, variables = processVariables, timeoutMillis } = settings;
  const ownDispatch = (): Dispatch => dispatchOf(credential, variables, timeoutMillis ?? defaultTimeouts.modelMillis);
  const pricer = createPricer(price ? { [model]: price } : {});
  const costOf = (billed: readonly Billed[], served = model): number | undefined =>
    pricer(dialect.id, dialect.vendor.url, model, { ...emptyReply(), model: served, billed });

  return {
    model,
    estimateCost: (input, output) => costOf([{ inputTokens: Math.max(0, input), outputTokens: Math.max(0, output) }]),
    validate: () =>
      dialect.probe(ownDispatch()).then(
        () => true,
        () => false,
      ),

    async complete(asked, dispatch = ownDispatch()) {
      const request: ModelRequest =
        typeof asked === "string" ? { messages: [{ role: "user", content: asked }] } : asked;
      if (!request?.messages?.length) throw invalid("there is nothing to complete. Give a prompt, or messages.");
      const problemIn = request.schema && (await schemaChecker(request.schema));
      const body = dialect.body({ ...request, maxTokens: request.maxTokens ?? settings.maxTokens });
      const exchanged = await exchange(dialect.vendor, dispatch, { path: dialect.path, body, reply: dialect.reply });
      const { ending, text, structured, toolCalls, billed, model: served } = redacted(exchanged.reply, dispatch.redact);
      const named = { ...tokensOf(billed), provider: dialect.id, model: boundedName(served ?? model) };
      const usage = { ...named, costUsd: costOf(billed, served) };

      if (ending === "refused") throw badAnswer("the model refused. Change the request.", usage);
      if (ending === "truncated") throw badAnswer("the model's answer was cut off. Raise maxTokens.", usage);
      if (toolCalls.some(({ name }) => !request.tools?.some((tool) => tool.name === name)))
        throw badAnswer("the model asked for a tool that it was not offered. Try again.", usage);
      if (toolCalls.length > 0) return { content: text, toolCalls, usage };
      if (!problemIn && text === "") throw badAnswer("the model's answer is empty. Try again.", usage);
      if (!problemIn) return { content: text, toolCalls, usage };
      const content = structured ?? jsonIn(text.replace(/^\s*```(?:json)?\s*(.*?)```\s*$/s, "$1"));
      const problem = problemIn(content);
      if (problem === undefined && isObject(content)) return { content, toolCalls, usage };
      throw badAnswer(`the model's answer does not fit the schema: ${problem}. Try again.`, usage);
    },
  };
}

/** The model answered, and was paid for, but its answer is of no use. */
export function badAnswer(message: string, llm: ModelResponse["usage"]): ProviderError {
  return new ProviderError("execution_failed", message, { answered: true, llm });
}
