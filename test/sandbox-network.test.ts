// Every name and address here exists only inside the island.
import { expect, test } from "vitest";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { Island } from "./support/island.js";
import { needProgram } from "./support/outside.js";

/** A web server on every address, which prints whom it served, and a company's proxy that asks for a password. */
const servers = `
  const big = require("crypto").randomBytes(20e6);
  const serve = (request, reply) => {
    console.log("served", request.headers.host + request.url);
    if (request.url === "/slow") return void reply.write("start\\n");
    if (request.url === "/echo") return void request.pipe(reply);
    reply.end(request.url === "/big" ? big : request.url === "/sum" ? require("crypto").hash("md5", big) : "hello\\n");
  };
  http.createServer(serve).listen(8080, "0.0.0.0", () => console.log("up"));
  http.createServer().on("connect", (request, client) => {
    console.log("company", request.url, request.headers["proxy-authorization"]);
    client.write("HTTP/1.1 200 OK\\r\\n\\r\\n");
    stream.pipeline(client, net.connect(8080, "127.0.0.1"), client, () => {});
  }).listen(3128, "127.0.0.1");`;

let heard: { stdout: string };
const island = new Island(async (machine) => {
  await machine.ok("ledger hooks install --provider claude-code --mode control --content details");
  heard = (await machine.start('exec node -e "$1"', servers)).output;
  await allow("*");
});

async function allow(...hosts: string[]): Promise<void> {
  const policy = defaultPolicy.replace('hosts: ["*"]', `hosts: ${JSON.stringify(hosts)}`);
  await island.ok('printf %s "$1" > ~/.evidence-ledger/policy.yaml; ledger policy seal', policy);
}

/** Each host through the proxy, as the first word of the answer. */
const fetching = (...hosts: string[]) =>
  `for host in ${hosts.map((host) => `'${host}'`).join(" ")}; do curl -sg --noproxy '' "http://$host" | sed 's/.*sandbox: //; s/:.*//'; done`;

/** Shell that plays a client: `call ID SAID DONE` tells the hook of a command, and does something meanwhile. */
const client = `
  hook() {
    node -e 'const [, event, id, command] = process.argv;
      const { hooks } = JSON.parse(fs.readFileSync(".claude/settings.local.json"));
      const payload = { session_id: process.env.LEDGER_PARENT_ACTION + "c", cwd: process.cwd(), hook_event_name: event };
      const input = JSON.stringify({ ...payload, tool_name: "Bash", tool_input: { command }, tool_use_id: id });
      process.stdout.write(child_process.execSync(hooks[event][0].hooks[0].command, { input }))' "$@"
  }
  call() { hook PreToolUse "$1" "$2"; eval "\${3:-$2}"; hook PostToolUse "$1" "$2"; }
`;

test("a wildcard allows no loopback, private or link-local address, however it is spelled or named", async () => {
  const refused = [
    "localhost",
    "127.1",
    "2130706433",
    "0.0.0.0",
    "[::1]",
    "[::ffff:10.9.0.7]",
    "10.9.0.7",
    "169.254.77.7",
  ];
  const named = ["rebound.test", "intranet.test", "link-local.test"];
  const { lines, summary } = await island.sandboxed(`
    ${fetching(...["public.test", "absent.test", ...refused, ...named].map((host) => `${host}:8080/guard`), "public.test:9")}
    curl -sp http://intranet.test:8080/guard -w '%{http_connect}\\n'
    curl -s --noproxy '*' http://203.0.113.7:8080/guard; echo around $?
    curl -s http://127.0.0.1:8080/guard; echo straight $?`);
  expect(lines).toEqual([
    ...["hello", "name_unresolved", ...[...refused, ...named].map(() => "address_not_allowed"), "unreachable"],
    ...["403", "around 7", expect.stringMatching(/^straight (7|5\d)$/)],
  ]);
  expect(heard.stdout.match(/\S+\/guard/g)).toEqual(["public.test:8080/guard"]);
  expect(summary.sandbox).toMatchObject({ connections: 16, denied: 13 });
});

test("bytes pass unchanged both ways, and the log has their count and the port but not the host", async () => {
  const { lines, summary } = await island.sandboxed(`
    curl -sp http://cdn.test:8080/big > /tmp/big; md5sum < /tmp/big
    curl -s -H expect: --data-binary @/tmp/big http://cdn.test:8080/echo | md5sum
    curl -s http://cdn.test:8080/sum; echo '  -'`);
  expect(lines).toEqual([lines[2], lines[2], expect.stringMatching(/^[0-9a-f]{32}/)]);
  const rows = await island.sql(`
    SELECT port, state, round(bytes_sent / 1e6), round(bytes_received / 1e6) FROM connections
    WHERE session_id = '${summary.sessionId}' ORDER BY first_log_index`);
  expect(rows.map((row) => Object.values(row).join(" "))).toEqual([
    "8080 completed 0 20",
    "8080 completed 20 20",
    "8080 completed 0 0",
  ]);
  expect(await island.ok("grep -rlsF cdn.test ~/.evidence-ledger || true")).toBe("");
});

test("each connection is under the call that was open, and those that nothing explains are told", async () => {
  const { summary } = await island.sandboxed(`${client}
    call one 'curl -s http://public.test:8080/'
    call two 'python build.py' 'curl -s http://cdn.test:8080/ http://cdn.test:8080/ http://public.test:8080/ http://intranet.test:8080/'
    curl -s http://other.test:8080/`);
  const rows = await island.sql(`
    SELECT hosts.host, parent.call_id, own.state, note.cause FROM actions own
    JOIN hosts ON hosts.action_id = own.action_id AND source = 'observed'
    JOIN actions parent ON parent.action_id = own.parent_action_id
    LEFT JOIN events note ON note.action_id = own.action_id AND note.kind = 'security'
    WHERE own.first_log_index > (SELECT first_log_index FROM actions WHERE action_id = '${summary.actionId}')
    ORDER BY own.first_log_index`);
  expect(rows.map(Object.values)).toEqual([
    ["public.test", "one", "completed", null],
    ["cdn.test", "two", "completed", "host_unnamed"],
    ["cdn.test", "two", "completed", null],
    ["public.test", "two", "completed", null],
    ["intranet.test", "two", "denied", "connection_blocked"],
    ["other.test", null, "completed", "traffic_while_idle"],
  ]);
  const story = await island.ok(`ledger show ${summary.sessionId}`);
  expect(story).toMatch(
    /python build.py.*cdn.test:8080.*No call named.*intranet.test:8080, denied.*other.test:8080.*No call was open/s,
  );
  expect(story).toMatch(/Hosts\n.*cdn.test.*public.test.*^Record: intact/ms);
  await expect
    .poll(
      () => island.sql(`SELECT rule FROM alerts WHERE session_id = '${summary.sessionId}' ORDER BY first_log_index`),
      { timeout: 30_000 },
    )
    .toEqual(["host-unnamed", "connection-blocked", "traffic-while-idle"].map((rule) => ({ rule })));
});

test("the machine's own proxy is used from outside, and its password stays there", async () => {
  const { lines } = await island.sandboxed(
    `${fetching("only-known-there.test:8080", "intranet.test:8080")}; env | grep -c made-up-password`,
    "export HTTPS_PROXY=http://me:made-up-password@127.0.0.1:3128",
  );
  expect(lines).toEqual(["hello", "address_not_allowed", "0"]);
  expect(heard.stdout.match(/company.*/g)).toEqual([
    `company only-known-there.test:8080 Basic ${btoa("me:made-up-password")}`,
  ]);
});

test("npm installs from a registry through the proxy", async (context) => {
  const npm = needProgram(context, "npm");
  if (!npm.startsWith("/usr/")) context.skip("npm is not installed for every user");
  await island.ok(
    `mkdir ~/registry; cd ~/registry; mkdir package; echo '{"name":"tiny","version":"1.0.0"}' > package/package.json; tar czf tiny.tgz package`,
  );
  const dist = { tarball: "http://cdn.test:8081/tiny.tgz" };
  const listing = JSON.stringify({
    name: "tiny",
    "dist-tags": { latest: "1.0.0" },
    versions: { "1.0.0": { name: "tiny", version: "1.0.0", dist } },
  });
  const registry = `http.createServer(({ url }, reply) => reply.end(url === "/tiny" ? process.argv[1] : fs.readFileSync("../registry/tiny.tgz"))).listen(8081, "203.0.113.7", () => console.log("up"))`;
  await island.start('exec node -e "$1" "$2"', registry, listing);
  const { stdout } = await island.sandboxed(
    `${npm} install --no-audit --no-update-notifier --registry http://cdn.test:8081 tiny`,
  );
  expect(stdout).toContain("added 1 package");
  expect(island.read("node_modules/tiny/package.json")).toContain("tiny");
});

test("a policy opens the hosts and addresses that it names, but never the ledger's own ports", async () => {
  await allow("*.test", "!other.test", "intranet.test", "link-local.test", "localhost");
  const hosts = ["intranet.test", "link-local.test", "other.test", "203.0.113.7", "localhost"].map(
    (host) => `${host}:8080`,
  );
  const { lines } = await island.sandboxed(
    `${fetching(...hosts, "localhost:3222", "rebound.test:3212")}; curl -s 127.0.0.1:8080`,
  );
  expect(lines).toEqual([
    ...["hello", "address_not_allowed", "host_not_allowed", "host_not_allowed", "hello"],
    ...["ledger_port", "ledger_port", "hello"],
  ]);
});

test("a freeze cuts what is open and refuses what is new, and so does a ledger that is down", async () => {
  const next = `read line; ${fetching("public.test:8080")}`;
  const { child, output, ended } = await island.start(
    'exec ledger wrap any --sandbox -- bash -c "$1"',
    `${client} curl -sN http://public.test:8080/slow; echo cut $?; ${next}; ${next}; ${next}; hook PreToolUse down ls`,
  );
  const step = async (command: string, answer: string) => {
    await island.ok(command);
    child.stdin.write("\n");
    await expect.poll(() => output.stdout, { timeout: 30_000 }).toContain(answer);
  };
  await island.ok("ledger freeze --agent claude-code");
  await expect.poll(() => output.stdout, { timeout: 30_000 }).toContain("cut 56");
  await step("true", "frozen");
  await step("ledger unfreeze --agent claude-code", "hello");
  await step("ledger down", "ledger_down");
  expect((await ended).stdout).toMatch(/"deny".*not running/);

  await island.ok("ledger up --detach");
  const rows = await island.sql(
    "SELECT phase, cause FROM events WHERE kind = 'network' AND phase <> 'requested' ORDER BY time DESC LIMIT 4",
  );
  expect(rows.reverse().map(Object.values)).toEqual([
    ["failed", expect.stringContaining("frozen")],
    ["denied", expect.stringContaining("frozen")],
    ["completed", null],
    ["denied", "ledger_down"],
  ]);
  expect(await island.sql("SELECT state FROM actions WHERE call_id = 'down'")).toEqual([{ state: "denied" }]);
});
