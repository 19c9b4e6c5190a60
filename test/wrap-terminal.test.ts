import { readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, type TestContext, test } from "vitest";
import { cliPath, run } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";
import { Wrapping } from "./support/wrapping.js";

const wrapping = new Wrapping();
const { ledger } = wrapping;
writeFileSync(
  ledger.path("chat.cjs"),
  `const { stdin, stdout, stderr } = process;
  let interrupts = 0;
  process.on("SIGINT", () => console.log("interrupt", ++interrupts));
  stdout.on("resize", () => console.log("size", stdout.columns, stdout.rows));
  stdin.on("data", (line) => console.log("got", line.toString().trim()));
  stdin.on("end", () => console.error("interrupts", interrupts));
  console.log("terminals", !!stdin.isTTY, !!stdout.isTTY, !!stderr.isTTY, stdout.columns);`,
);

/** A shell in a tmux server of its own, in which `wrap COMMAND` wraps. */
async function terminal(context: TestContext, agent: string) {
  const program = needProgram(context, "tmux");
  const options = { cwd: ledger.folder, env: { ...wrapping.env, LANG: "C.UTF-8" } };
  const tmux = async (...args: string[]) =>
    (await run(program, ["-f", "/dev/null", "-S", ledger.path(`${agent}.sock`), ...args], options)).stdout;
  await tmux("new-session", "-d", "-x", "150", "-y", "40", "bash --norc");
  onTestFinished(async () => void (await tmux("kill-server")));
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-1000");
  const shows = (text: string | RegExp) => expect.poll(screen, { timeout: 30_000 }).toMatch(text);
  const type = (line: string) => tmux("send-keys", "-l", `${line}\r`);
  await type(`alias wrap='${[process.execPath, cliPath, ...wrapping.words(agent)].join(" ")}'; before=$(stty -g)`);
  return { tmux, shows, type, screen };
}

test("an interactive program has a terminal, follows its size, can be suspended, and gets one SIGINT", async (context) => {
  const { tmux, shows, type } = await terminal(context, "chat");
  await type("wrap node chat.cjs");
  await shows("terminals true true true 150");
  await type("hello é");
  await shows(/^hello é\ngot hello é$/m);
  await tmux("resize-window", "-x", "120", "-y", "30");
  await shows("size 120 30");
  await tmux("send-keys", "C-c");
  await shows("interrupt 1");

  await tmux("send-keys", "C-z");
  await shows("Stopped");
  await tmux("resize-window", "-x", "130", "-y", "30");
  await type('fg; echo "status $? $([ "$before" = "$(stty -g)" ] && echo restored)"');
  await shows("size 130 30");
  await tmux("send-keys", "C-d");
  await shows(/^interrupts 1$.*^status 0 restored$/ms);
  expect(`${(await wrapping.recorded("chat")).content("stdout")}`).toContain("got hello é\r\n");
});

test("with input from a pipe, the outputs are still terminals and Ctrl-C is still one SIGINT", async (context) => {
  const { tmux, shows, type, screen } = await terminal(context, "piped");
  await type("(trap '' INT; echo fed; until [ -e enough ]; do sleep 0.05; done) | wrap node chat.cjs");
  await shows(/terminals false true true 150\ngot fed/);
  await tmux("send-keys", "C-c");
  await shows("interrupt 1");
  writeFileSync(ledger.path("enough"), "");
  await shows(/^interrupts 1$.*Verify it/ms);
  expect(await screen()).not.toContain("Warning");
});

test("a quick exit loses no output, a redirected stderr stays apart, and Ctrl-C gives 130", async (context) => {
  const { tmux, shows, type } = await terminal(context, "quick");
  await type(`wrap sh -c 'seq 20000; echo aside >&2' 2>errors; echo "first $?"`);
  await shows(/^20000\nfirst 0$/m);
  expect(readFileSync(ledger.path("errors"), "utf8")).toMatch(/^aside$/m);
  const { content } = await wrapping.recorded("quick");
  expect([`${content("stdout")}`.split("\r\n").length, `${content("stderr")}`]).toEqual([20_001, "aside\n"]);

  await type(`wrap sh -c 'echo asleep; exec sleep 100'`);
  await shows(/^asleep$/m);
  await tmux("send-keys", "C-c");
  await shows(/\(SIGINT\).*Verify it/s);
  await type('echo "second $?"');
  await shows(/^second 130$/m);
});

test.for([
  ["held", ""],
  ["redirected", "</dev/null"],
])("one Ctrl-C stops a script that runs the agent in a loop, with input %s", async ([agent = "", input], context) => {
  const { tmux, shows, type, screen } = await terminal(context, agent);
  const wrap = [process.execPath, cliPath, ...wrapping.words(agent)].join(" ");
  writeFileSync(
    ledger.path(`${agent}.sh`),
    `for n in 1 2; do ${wrap} sh -c "echo run$n; exec sleep 100" ${input}; done`,
  );
  await type(`bash ${agent}.sh`);
  await shows(/^run1$/m);
  await tmux("send-keys", "C-c");
  await shows("Verify it");
  await type('echo "script $?"');
  await shows(/^script 130$/m);
  expect(await screen()).not.toContain("run2");
});
