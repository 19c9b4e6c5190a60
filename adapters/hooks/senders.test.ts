import { once } from "node:events";
import fs from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { locateHome } from "../../infra/home.js";
import { quoted } from "../../ingest/edge/shell/quoting.js";
import { run } from "../../test/support/ledger.js";
import { hookProviders } from "./providers.js";
import { handlerScript } from "./script.js";
import { findSender, type Sender } from "./senders.js";

const kinds = process.platform === "linux" ? (["curl", "perl"] as const) : (["curl"] as const);
const senders = kinds.map((kind): Sender => ({ kind, program: kind }));

describe.for(senders)("$program", (sender) => {
  /** Runs the `send` function of a hook's script, against a server of the test's own. */
  async function send(listener: RequestListener | undefined, input = "{}", variables: Record<string, string> = {}) {
    const cwd = fs.mkdtempSync(join(tmpdir(), "ledger-sender-"));
    const server = createServer(listener);
    onTestFinished(() => {
      server.close().closeAllConnections();
      fs.rmSync(cwd, { recursive: true });
    });
    if (listener) await once(server.listen(join(cwd, "a.sock")), "listening");
    fs.writeFileSync(join(cwd, "the lease"), "authorization: Bearer made-up\n");
    const usual = { socket: "a.sock", lease: "the lease", mode: "control", seconds: "30", started_in: "/it's é $HOME" };
    const whole = handlerScript(locateHome(cwd), hookProviders.codex, "hk_0", { node: process.execPath, sender });
    const definitions = whole.slice(0, whole.indexOf("payload=$(cat)"));
    const settings = Object.entries({ ...usual, ...variables }).map(
      ([name, value]) => `export ${name}=${quoted(value)}`,
    );
    const script = [definitions, ...settings, 'printf %s "$(cat)" | send'].join("\n");
    return run("/bin/sh", ["-c", script], { cwd, input });
  }

  test.for([0, 1, 1_000_000])(
    "%i lines arrive as they were, and the reply comes back, whatever Perl's variables say",
    async (lines) => {
      const input = `${"é\r\n".repeat(lines)}${lines ? "0" : ""}`;
      let seen: unknown;
      const listener: RequestListener = async (request, response) => {
        const { url, headers } = request;
        const folder = Buffer.from(String(headers["ledger-started-in"]), "latin1").toString();
        seen = [url, headers.authorization, folder, (await buffer(request)).equals(Buffer.from(input))];
        response.end("née\r\n\r\n200");
      };
      const result = await send(listener, input, { PERL5OPT: "-MNoSuchModule", PERL_UNICODE: "SDA", PERLIO: ":crlf" });
      expect([result.code, result.stdout]).toEqual([0, "née\r\n\r\n200200"]);
      expect(seen).toEqual(["/hooks/control", "Bearer made-up", "/it's é $HOME", true]);
    },
  );

  test.for([200, 401])("an empty reply with the status %i is that status alone", async (statusCode) => {
    const result = await send((_, response) => Object.assign(response, { statusCode }).end());
    expect([result.code, result.stdout]).toEqual([0, String(statusCode)]);
  });

  test("without its lease it fails, or as older curls do, asks with none", async () => {
    const listener: RequestListener = ({ headers }, response) =>
      response.writeHead(headers.authorization ? 200 : 401).end();
    const { code, stdout } = await send(listener, "{}", { lease: "missing" });
    expect(["26 ", "0 401"]).toContain(`${code} ${stdout}`);
  });

  test("each fault has its own exit code, and a reply that is cut short is no reply", async () => {
    const cut: RequestListener = (_, response) => {
      response.writeHead(200, { "content-length": 10 }).flushHeaders();
      response.socket?.end();
    };
    const faults = [
      send(undefined),
      send(() => {}, "{}", { seconds: "1" }),
      send(cut),
      send(({ socket }) => socket.end()),
    ];
    expect((await Promise.all(faults)).map(({ code }) => code)).toEqual([7, 28, 18, 52]);
  });
});

test("a program in a relative folder or in node_modules is never the sender", () => {
  const folder = fs.mkdtempSync(join(tmpdir(), "ledger-sender-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  fs.mkdirSync(join(folder, "node_modules"));
  for (const name of ["curl", "perl", "node_modules/curl"]) fs.writeFileSync(join(folder, name), "");
  expect(findSender(`.:${folder}/node_modules`)).toBeUndefined();
  expect(findSender(`${folder}/node_modules:${folder}`)?.program).toBe(join(folder, "curl"));
});
