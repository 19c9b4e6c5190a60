import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import type { AgentAdapter } from "./adapter.js";
import { endingOfReply, exchange, httpUrl, isSuccess, parsedOrText, probe } from "./network.js";
import { recordReported, structuredCalls, textCallPatterns, textCalls } from "./reported-calls.js";
import { type AdapterOptions, adapterOf, textOf } from "./run.js";

export interface HttpOptions extends AdapterOptions {
  /** Where the agent takes tasks. (`url` is the ledger's, as in every adapter.) */
  readonly endpoint: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The JSON to post. `{input}` in any string stands for the instruction. The default is `{ input: "{input}" }`. */
  readonly inputTemplate?: unknown;
  /** Where the answer is in the reply, such as `choices.0.message.content`. The default is the whole reply. */
  readonly outputPath?: string | undefined;
  /** Find tool calls in free text, by the groups `name` and `input`. They replace the built-in patterns. */
  readonly toolCallPatterns?: readonly RegExp[] | undefined;
  /** Must answer a GET with 2xx. Without it, `endpoint` must answer with 2xx, 400, 404 or 405. */
  readonly healthUrl?: string | undefined;
}

const placeholder = "{input}";

/** Posts each task to an agent that runs elsewhere, and records the tool calls that its reply reports. */
export function httpAdapter(options: HttpOptions): AgentAdapter {
  const { inputTemplate = { input: placeholder }, outputPath, toolCallPatterns = textCallPatterns } = options;
  const url = httpUrl(options.endpoint, "endpoint");
  const healthUrl = options.healthUrl === undefined ? undefined : httpUrl(options.healthUrl, "healthUrl");
  const template = typeof inputTemplate === "string" ? parsedOrText(inputTemplate) : inputTemplate;
  if (!JSON.stringify(template).includes(placeholder))
    throw new LedgerError("usage", `inputTemplate has no place for the instruction. Put ${placeholder} in a string.`);
  const headers = new Headers(options.headers);
  if (!headers.has("content-type")) headers.set("content-type", "application/json");

  return adapterOf(
    {
      code: "http",
      async healthCheck() {
        const status = await probe(healthUrl ?? url, headers);
        return isSuccess(status) || (!healthUrl && [400, 404, 405].includes(status));
      },
      async drive({ instruction }, { environment, signal }, recorder) {
        recorder.noteUnapplied(environment, ["files", "network", "memory", "tools"]);
        const body = JSON.stringify(template, (_, value: unknown) =>
          typeof value === "string" ? value.split(placeholder).join(instruction) : value,
        );
        const { status, body: text } = await recorder.around(
          { kind: "message", name: url.host, input: body },
          () => exchange(url, { method: "POST", headers, body, signal }),
          endingOfReply,
        );
        const reply = parsedOrText(text);
        const answer = outputPath ? valueAt(reply, outputPath) : reply;
        const structured = structuredCalls(reply);
        if (structured.length > 0) recordReported(recorder, structured);
        else recordReported(recorder, textCalls(textOf(answer), toolCallPatterns));
        if (!isSuccess(status))
          throw new LedgerError(
            "agent_failed",
            `${url.origin} answered ${status}. Check endpoint and the agent's log.`,
          );
        if (answer === undefined)
          throw new LedgerError("agent_failed", `the reply has nothing at ${outputPath}. Check outputPath.`);
        return answer ?? "";
      },
    },
    options,
  );
}

/** Follows a path such as `choices.0.text`, `choices[0].text` or `messages.-1.content`. */
function valueAt(root: unknown, path: string): unknown {
  let value = root;
  for (const key of path.split(/[.[\]]+/).filter(Boolean)) {
    if (Array.isArray(value) && /^-?\d+$/.test(key)) value = value.at(Number(key));
    else value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return value;
}
