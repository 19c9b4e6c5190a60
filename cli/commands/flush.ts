import type { Command } from "commander";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, say } from "../output/terminal.js";
import { ensureUp, flushEdge } from "../services/control.js";

export function register(program: Command): void {
  program
    .command("flush")
    .description("wait until all of this machine's events are in the log")
    .option("--wait <duration>", "how long to wait", "60s")
    .action(handler(flush));
}

async function flush({ home, options, print }: Invocation<{ wait: string }>): Promise<number> {
  const millis = /^0+\w?$/.test(options.wait) ? 0 : parseDurationMillis(options.wait);
  await ensureUp(home);
  const { unsent, problem } = await flushEdge(home, millis);
  if (problem) say(`${problem.code}: ${problem.message}`);
  print({ unsent, problem: problem ? { code: problem.code, message: problem.message } : null }, () => [
    unsent === 0
      ? "Every event is in the log."
      : `${counted(unsent, "event is", "events are")} unsent. They are kept in ${home.spool}, and go once that is possible.`,
  ]);
  return unsent === 0 ? 0 : 1;
}
