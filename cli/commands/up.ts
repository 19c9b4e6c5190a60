import { existsSync } from "node:fs";
import type { Command } from "commander";
import { loadCheckedConfig } from "../../adapters/vendors/config.js";
import { preferSmall } from "../../infra/footprint.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { refused } from "../../proto/receipt.js";
import { failureOf } from "../failure.js";
import { handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { listOption } from "../list-option.js";
import { say } from "../output/terminal.js";
import { startDetached, type UpMessage } from "../services/control.js";
import { type Status, serviceNames, type UpOptions } from "../services/plan.js";
import { printStatus } from "./status.js";

interface Options {
  detach?: boolean;
  only?: string[];
  newLog?: boolean;
  gatewayPort?: number;
  bridgePort?: number;
  natsPort?: number;
}

export function register(program: Command): void {
  program
    .command("up")
    .description("start the ledger")
    .option("-d, --detach", "run in the background, and return once it is ready")
    .addOption(listOption("--only <services>", `start only some of ${serviceNames.join(", ")}`, serviceNames))
    .option("--new-log", "archive this home's log and start a new one")
    .option("--gateway-port <port>", "the gateway's port; 0 picks a free one (default: 3210)", wholeNumber)
    .option("--bridge-port <port>", "the bridge's port (default: 3212)", wholeNumber)
    .option("--nats-port <port>", "the NATS broker's port (default: 3222)", wholeNumber)
    .action(handler(up));
}

async function up(invocation: Invocation<Options>): Promise<void> {
  const { home } = invocation;
  const options = upOptions(invocation.options);
  if (existsSync(home.link)) preferSmall();
  // A home from a newer version is refused before anything in it is touched.
  loadCheckedConfig(home);
  if (options.newLog) refuseLinked(home);
  if (invocation.options.detach) return printStatus(invocation, await startDetached(home, argumentsOf(options)));

  const isDetached = process.env.LEDGER_DETACHED === "1";
  delete process.env.LEDGER_DETACHED;
  const tell = (message: UpMessage): unknown => process.connected && process.send?.(message, () => {});
  const onReady = (status: Status): unknown => (isDetached ? tell({ ready: status }) : printStatus(invocation, status));
  process.title = "ledger up";
  const { supervise } = await import("../services/supervisor.js");
  try {
    await supervise(home, options, isDetached ? (message) => tell({ say: message }) : say, onReady);
  } catch (error) {
    if (isDetached) tell(refused(failureOf(error)));
    throw error;
  }
  // An edge runs in this process, and its idle connections and worker would keep it alive.
  process.exit(0);
}

function upOptions({
  only = [...serviceNames],
  newLog = false,
  gatewayPort,
  bridgePort,
  natsPort,
}: Options): UpOptions {
  const unknown = only.find((name) => !serviceNames.some((known) => known === name));
  if (unknown !== undefined || only.length === 0)
    throw usage(`there is no service "${unknown ?? ""}". Choose from ${serviceNames.join(", ")}.`);
  const ports = Object.entries({ gateway: gatewayPort, bridge: bridgePort, nats: natsPort }).filter(
    ([, port]) => port !== undefined,
  );
  if (ports.some(([, port = 0]) => port > 65535)) throw usage("a port is at most 65535. Give a lower one.");
  return { only: serviceNames.filter((name) => only.includes(name)), newLog, ports: Object.fromEntries(ports) };
}

function argumentsOf({ only, newLog, ports }: UpOptions): string[] {
  const portFlags = Object.entries(ports).flatMap(([name, port]) => [`--${name}-port`, String(port)]);
  return ["--only", only.join(","), ...(newLog ? ["--new-log"] : []), ...portFlags];
}
