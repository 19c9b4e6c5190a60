import { LedgerError, messageOf } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { openAiSteps } from "../vendors/compatible-usage.js";
import { objectIn, objectsIn, textIn } from "../vendors/document.js";
import { tokensOf } from "../vendors/usage.js";
import type { AgentAdapter } from "./adapter.js";
import { toolsOf } from "./builtin-tools.js";
import { modelDetails } from "./model-details.js";
import { endingOfReply, exchange, httpUrl, isSuccess, parsedOrText, probe } from "./network.js";
import { type ReportedCall, structuredCalls } from "./reported-calls.js";
import { type AdapterOptions, adapterOf, textOf } from "./run.js";
import type { Ending } from "./run-recorder.js";
import { callTool } from "./tools.js";

export interface LlmOptions extends AdapterOptions {
  readonly model: string;
  /** Such as `http://127.0.0.1:11434/v1`. The default is `OPENAI_BASE_URL`. */
  readonly baseUrl?: string | undefined;
  /** The default is `OPENAI_API_KEY`, but only with the default `baseUrl`. */
  readonly apiKey?: string | undefined;
  readonly system?: string | undefined;
  /** The most model calls in a run. The default is 10. */
  readonly maxTurns?: number | undefined;
  /** More members for each request, such as `temperature`. */
  readonly parameters?: Readonly<Record<string, unknown>> | undefined;
}

/** Makes an agent of a bare model: a loop over OpenAI's chat API, with the environment's tools. */
export function llmAdapter(options: LlmOptions): AgentAdapter {
  const { model, system, maxTurns = 10, parameters } = options;
  const address = options.baseUrl ?? process.env.OPENAI_BASE_URL;
  if (!address) throw new LedgerError("usage", "the model has no address. Give baseUrl, or set OPENAI_BASE_URL.");
  const base = httpUrl(address, options.baseUrl === undefined ? "OPENAI_BASE_URL" : "baseUrl");
  const key = options.apiKey ?? (options.baseUrl === undefined ? process.env.OPENAI_API_KEY : undefined);
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const endpoint = (path: string): URL => new URL(`${base.pathname.replace(/\/+$/, "")}/${path}${base.search}`, base);

  return adapterOf(
    {
      code: "llm",
      async healthCheck() {
        // Not every compatible server lists its models.
        const status = await probe(endpoint("models"), headers);
        return isSuccess(status) || status === 404 || status === 405;
      },
      async drive({ instruction }, context, recorder) {
        const { signal, environment } = context;
        const tools = new Map(Object.entries(toolsOf(context)));
        const offered = [...tools].map(([name, { description, parameters = { type: "object", properties: {} } }]) => ({
          type: "function",
          function: { name, description, parameters },
        }));
        const messages: unknown[] = system ? [{ role: "system", content: system }] : [];
        messages.push({ role: "user", content: instruction });

        /** The model is told of a call that went wrong, and may try another way. */
        async function answer({ name, input, callId }: ReportedCall): Promise<unknown> {
          const tool = tools.get(name);
          const result =
            tool && isObject(input)
              ? callTool(recorder, tool, { name, input, callId }, environment.approve)
              : recorder.around({ kind: "tool", name, input, callId }, () => Promise.reject(badCall(name, !tool)));
          const content = await result.then(textOf, (error: unknown) => `Error: ${messageOf(error)}`);
          return { role: "tool", tool_call_id: callId, content };
        }

        for (let turn = 0; turn < maxTurns; turn += 1) {
          const input = { ...parameters, model, messages: [...messages], ...(tools.size > 0 && { tools: offered }) };
          const { status, message, calls } = await recorder.around(
            { kind: "llm", name: model, input, llm: modelDetails({ provider: "openai", model }) },
            async () => {
              const request = { method: "POST", headers, body: JSON.stringify(input), signal };
              return readReply(model, await exchange(endpoint("chat/completions"), request));
            },
            ({ ending }) => ending,
          );
          if (!message) {
            const problem = isSuccess(status) ? "did not send a chat completion" : `answered ${status}`;
            throw new LedgerError("agent_failed", `${base.origin} ${problem}. Check baseUrl, apiKey and model.`);
          }
          if (calls.length === 0) return message.content ?? "";
          messages.push(message, ...(await Promise.all(calls.map(answer))));
        }
        throw new LedgerError("agent_failed", `the model had no answer after ${maxTurns} turns. Raise maxTurns.`);
      },
    },
    options,
  );
}

interface Reply {
  readonly status: number;
  readonly message: Record<string, unknown> | undefined;
  readonly calls: readonly ReportedCall[];
  readonly ending: Ending;
}

function readReply(asked: string, { status, body }: { status: number; body: string }): Reply {
  const output = parsedOrText(body);
  const { id, choices, usage, model = asked } = objectIn(output);
  const [choice] = isSuccess(status) ? objectsIn(choices) : [];
  const message = isObject(choice?.message) ? choice.message : undefined;
  // A tool with no parameters may be called with no arguments at all.
  const calls = structuredCalls(message).map((call) => (call.input === "" ? { ...call, input: {} } : call));
  const llm = modelDetails({
    provider: "openai",
    model,
    httpStatus: status,
    ...tokensOf(openAiSteps(objectIn(usage))),
    finishReason: choice?.finish_reason,
    calls,
  });
  const outcome: Ending = message ? {} : { phase: "failed", cause: "reply_invalid", ...endingOfReply({ status }) };
  return { status, message, calls, ending: { ...outcome, output, llm, callId: textIn(id) } };
}

function badCall(name: string, isUnknown: boolean): LedgerError {
  return isUnknown
    ? new LedgerError("not_found", `there is no tool ${name}. Call one of those offered.`)
    : new LedgerError("json_invalid", `the arguments of ${name} are not a JSON object. Send them as one.`);
}
