// OpenAI's and Anthropic's APIs. Asked for a structured answer, they make up the plainest value that fits.
import { isObject } from "../../../proto/fields.js";
import type { Fields } from "../capabilities/capability.js";
import type { VendorApi, VendorReply, VendorRequest } from "./vendor.js";

const text = "A simulated answer.";

export function simulatedOpenAi(): VendorApi {
  return modelApi("/chat/completions", ({ model, response_format: format }) => {
    const schema = isObject(format) && isObject(format.json_schema) && format.json_schema.schema;
    const message = { role: "assistant", content: schema ? JSON.stringify(instanceOf(schema)) : text };
    return { model, choices: [{ message, finish_reason: "stop" }], usage: { prompt_tokens: 12, completion_tokens: 5 } };
  });
}

export function simulatedAnthropic(): VendorApi {
  return modelApi("/v1/messages", ({ model, tools }) => {
    const answer: Fields | undefined = [tools]
      .flat()
      .filter(isObject)
      .find(({ name }) => name === "structured_answer");
    const block = answer
      ? { type: "tool_use", id: "toolu_1", name: answer.name, input: instanceOf(answer.input_schema) }
      : { type: "text", text };
    const usage = { input_tokens: 12, output_tokens: 5 };
    return { model, content: [block], stop_reason: answer ? "tool_use" : "end_turn", usage };
  });
}

function modelApi(route: string, complete: (body: Fields) => Fields): VendorApi {
  return {
    answer({ method, path, body }: VendorRequest): VendorReply {
      if (method === "GET" && path.endsWith("/models")) return { body: { data: [] } };
      return path === route ? { body: complete(body) } : { status: 404, body: { error: { message: "Not found" } } };
    },
  };
}

/** An integer is the place of the item that it is in. */
function instanceOf(schema: unknown, place = 0): unknown {
  if (!isObject(schema)) return null;
  const { type, properties = {}, items, minItems = 1 } = schema;
  if (Array.isArray(schema.enum)) return schema.enum[0];
  if (type === "array") return Array.from({ length: Number(minItems) }, (_, index) => instanceOf(items, index));
  if (type !== "object") return { string: text, integer: place, number: 1, boolean: true }[`${type}`] ?? null;
  return Object.fromEntries(Object.entries(Object(properties)).map(([key, one]) => [key, instanceOf(one, place)]));
}
