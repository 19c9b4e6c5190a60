#!/usr/bin/env node
// A scripted model on loopback, no dependencies. Speaks Anthropic Messages, Gemini
// generateContent, OpenAI Responses and Chat Completions, enough for real coding agents to run tools.
//
//   node mock-model.mjs SCRIPT.json [--port N] [--log FILE.jsonl]     (prints its base URL)
//
// SCRIPT: { "turns": [[CALL, ...], ...], "final": "text", "agents": { "MARKER": SCRIPT } }
//   CALL: { "shell": "ls" }  or  { "name": "Read", "input": {...} }; optional "id" (null: send none).
//   Calls within one turn are parallel. A conversation whose user text contains MARKER (a subagent's
//   prompt) follows that nested script. The turn is derived from the request, so retries are safe.
import { appendFileSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const blocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const sse = (res, events, named = true) => {
  res.writeHead(200, { "content-type": "text/event-stream" });
  for (const e of events) res.write(`${named ? `event: ${e.type}\n` : ""}data: ${JSON.stringify(e)}\n\n`);
  res.end();
};
const json = (res, status, body) => {
  res.writeHead(status, { "content-type": "application/json" });
  res.end(JSON.stringify(body));
};

const anthropic = {
  idPrefix: "toolu_mock",
  read(body) {
    const of = (role) => body.messages.filter((m) => m.role === role).map((m) => blocks(m.content));
    return {
      tools: (body.tools ?? []).map((t) => t.name),
      userText: of("user")
        .flat()
        .map((b) => b.text ?? "")
        .join("\n"),
      callsMade: of("assistant")
        .flat()
        .filter((b) => b.type === "tool_use").length,
      results: of("user")
        .flat()
        .filter((b) => b.type === "tool_result")
        .map((b) => ({ id: b.tool_use_id, error: b.is_error, content: b.content })),
    };
  },
  shell: (command, tools) => ({
    name: tools.includes("bash") ? "bash" : "Bash",
    input: { command, ...(tools.includes("read_bash") && { description: "A step" }) },
  }),
  write(res, { body, calls, text, n }) {
    const content = calls
      ? calls.map((c) => ({ type: "tool_use", id: c.id, name: c.name, input: c.input }))
      : [{ type: "text", text }];
    const stop_reason = calls ? "tool_use" : "end_turn";
    const usage = { input_tokens: 10, output_tokens: 5 };
    const message = {
      id: `msg_mock${n}`,
      type: "message",
      role: "assistant",
      model: body.model,
      stop_sequence: null,
      usage,
    };
    if (!body.stream) return json(res, 200, { ...message, content, stop_reason });
    sse(res, [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      ...content.flatMap((b, index) => [
        { type: "content_block_start", index, content_block: calls ? { ...b, input: {} } : { ...b, text: "" } },
        {
          type: "content_block_delta",
          index,
          delta: calls
            ? { type: "input_json_delta", partial_json: JSON.stringify(b.input) }
            : { type: "text_delta", text },
        },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
      { type: "message_stop" },
    ]);
  },
};

const gemini = {
  idPrefix: "gcall_mock",
  read(body) {
    const of = (role) => body.contents.filter((c) => c.role === role).flatMap((c) => c.parts ?? []);
    return {
      tools: (body.tools ?? []).flatMap((t) => t.functionDeclarations ?? []).map((f) => f.name),
      userText: of("user")
        .map((p) => p.text ?? "")
        .join("\n"),
      callsMade: of("model").filter((p) => p.functionCall).length,
      results: of("user")
        .filter((p) => p.functionResponse)
        .map(({ functionResponse: r }) => ({ id: r.id, content: r.response })),
    };
  },
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  write(res, { body, path, calls, text, n }) {
    // Gemini CLI first asks a small model, in JSON, which model to use.
    const routing = '{"complexity_reasoning":"","complexity_score":99,"reasoning":"","model_choice":"pro"}';
    const parts = calls
      ? calls.map((c) => ({ functionCall: { id: c.id ?? undefined, name: c.name, args: c.input } }))
      : [{ text: body.generationConfig?.responseMimeType === "application/json" ? routing : text }];
    const chunk = {
      responseId: `resp_mock${n}`,
      candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
    };
    path.endsWith(":streamGenerateContent") ? sse(res, [chunk], false) : json(res, 200, chunk);
  },
};

/** Codex's default model gets its tools among the input, and calls them from a script that it gives to `exec`. */
const scriptTools = (body) =>
  blocks(body.input)
    .flatMap((item) => (item.type === "additional_tools" ? item.tools : []))
    .flatMap((tool) => tool.tools ?? [tool]);
const asScript = ({ id, name, input }) => ({
  id,
  name: "exec",
  input: `text(await tools.${name}(${JSON.stringify(input)}));`,
});

const responses = {
  idPrefix: "call_mock",
  read(body) {
    const items = Array.isArray(body.input) ? body.input : [];
    return {
      tools: (body.tools ?? scriptTools(body)).map((t) => t.name ?? t.type),
      userText: items
        .filter((i) => i.role === "user")
        .flatMap((i) => blocks(i.content))
        .map((b) => b.text ?? "")
        .join("\n"),
      callsMade: items.filter((i) => /^(function|custom_tool)_call$/.test(i.type)).length,
      results: items.filter((i) => /_call_output$/.test(i.type)).map((i) => ({ id: i.call_id, content: i.output })),
    };
  },
  shell: (command, tools) =>
    tools.includes("exec_command") || tools.includes("exec")
      ? { name: "exec_command", input: { cmd: command } }
      : { name: "shell_command", input: { command } },
  write(res, { body, calls, text, n }) {
    const direct = scriptTools(body).map(({ name }) => name);
    const output = calls
      ? calls
          .map((c) => (direct.includes("exec") && !direct.includes(c.name) ? asScript(c) : c))
          .map((c) =>
            typeof c.input === "string"
              ? { type: "custom_tool_call", call_id: c.id, name: c.name, input: c.input }
              : { type: "function_call", call_id: c.id, name: c.name, arguments: JSON.stringify(c.input) },
          )
      : [{ type: "message", id: `msg_mock${n}`, role: "assistant", content: [{ type: "output_text", text }] }];
    const id = `resp_mock${n}`;
    sse(res, [
      { type: "response.created", response: { id } },
      ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      {
        type: "response.completed",
        response: { id, output, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } },
      },
    ]);
  },
};

const chat = {
  idPrefix: "call_mock",
  read({ messages, tools = [] }) {
    const of = (role) => messages.filter((m) => m.role === role);
    return {
      tools: tools.map((t) => t.function.name),
      userText: of("user")
        .flatMap((m) => blocks(m.content))
        .map((b) => b.text ?? "")
        .join("\n"),
      callsMade: of("assistant").flatMap((m) => m.tool_calls ?? []).length,
      results: of("tool").map((m) => ({ id: m.tool_call_id, content: m.content })),
    };
  },
  shell: gemini.shell,
  write(res, { body, calls, text, n }) {
    const tool_calls = calls?.map(({ id, name, input }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const message = { role: "assistant", content: text ?? null, tool_calls };
    const finish_reason = calls ? "tool_calls" : "stop";
    const whole = {
      id: `chatcmpl_mock${n}`,
      created: 1,
      model: body.model,
      usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    };
    if (!body.stream) return json(res, 200, { ...whole, choices: [{ index: 0, message, finish_reason }] });
    sse(res, [{ ...whole, choices: [{ index: 0, delta: message, finish_reason }] }], false);
  },
};

const protocols = [
  [/\/messages$/, anthropic],
  [/:(streamG|g)enerateContent$/, gemini],
  [/\/responses$/, responses],
  [/\/chat\/completions$/, chat],
];
const protocolFor = (path) => protocols.find(([pattern]) => pattern.test(path))?.[1];

function nextTurn(root, seen, protocol) {
  if (seen.tools.length === 0) return { text: "ok" }; // a side request: title, summary, router
  const marker = Object.keys(root.agents ?? {}).find((m) => seen.userText.includes(m));
  const script = marker ? root.agents[marker] : root;
  let made = 0;
  for (const turn of script.turns ?? []) {
    if (made >= seen.callsMade) {
      return {
        calls: turn.map((c, i) => ({
          ...("shell" in c ? protocol.shell(c.shell, seen.tools) : { name: c.name, input: c.input ?? {} }),
          id: "id" in c ? c.id : `${protocol.idPrefix}${marker ? "sub" : ""}${String(made + i + 1).padStart(3, "0")}`,
        })),
      };
    }
    made += turn.length;
  }
  return { text: script.final ?? "MOCK_DONE" };
}

/** Starts the mock; `log` gets one record per request (auth header names, never their values). */
export async function startMock(script, { port = 0, log = () => {} } = {}) {
  let n = 0;
  const server = createServer(async (req, res) => {
    const record = {
      at: Date.now(),
      method: req.method,
      url: req.url,
      headers: Object.fromEntries(
        Object.entries(req.headers).map(([k, v]) => [k, /authorization|api-key|cookie/.test(k) ? "<present>" : v]),
      ),
    };
    try {
      const chunks = [];
      for await (const chunk of req) chunks.push(chunk);
      const path = req.url.split("?")[0];
      const protocol = req.method === "POST" && protocolFor(path);
      if (/count_?tokens$/i.test(path)) json(res, 200, { input_tokens: 10, totalTokens: 10 });
      else if (!protocol) json(res, 404, { error: { message: "not mocked" } });
      else {
        const body = JSON.parse(Buffer.concat(chunks).toString());
        const seen = protocol.read(body);
        const turn = nextTurn(script, seen, protocol);
        Object.assign(record, { tools: seen.tools, results: seen.results, reply: turn, body });
        protocol.write(res, { body, path, n: ++n, ...turn });
      }
    } catch (error) {
      record.error = String(error);
      if (!res.headersSent) json(res, 400, { error: { message: record.error } });
    }
    log(record);
  });
  await new Promise((resolve, reject) => server.once("error", reject).listen(port, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => {
      server.closeAllConnections();
      server.close();
    },
  };
}

if (process.argv[1] && import.meta.url === pathToFileURL(realpathSync(process.argv[1])).href) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { port: { type: "string" }, log: { type: "string" } },
  });
  if (positionals.length !== 1) {
    console.error("usage: mock-model.mjs SCRIPT.json [--port N] [--log FILE.jsonl]");
    process.exit(2);
  }
  const mock = await startMock(JSON.parse(readFileSync(positionals[0], "utf8")), {
    port: Number(values.port ?? 0),
    log: (record) => values.log && appendFileSync(values.log, `${JSON.stringify(record)}\n`),
  });
  console.log(mock.url);
}
