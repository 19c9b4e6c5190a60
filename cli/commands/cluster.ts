import { resolve } from "node:path";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { copyHome, refuseCopy } from "../../ledger/cluster/copy.js";
import { askLeader } from "../../ledger/cluster/leader.js";
import { firstNode, leadershipEvent, nodeOf } from "../../ledger/cluster/leadership.js";
import type { NodeState } from "../../ledger/cluster/node.js";
import { peekCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { LedgerError } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { counted, plain } from "../output/terminal.js";
import { brokerOf } from "../services/connect.js";
import { ensureUp, logRecord } from "../services/control.js";

export function register(program: Command): void {
  const cluster = program.command("cluster").description("run on several machines, so that one can take over");
  cluster
    .command("add-node")
    .description("write a home for another machine of the cluster")
    .requiredOption("--name <name>", "a label for it; a random ending makes it unique")
    .requiredOption("--out <folder>", "where to write it")
    .action(handler(addNode));
  cluster.command("standby").description("make this machine the standby").action(handler(joinAsStandby));
  cluster.command("drop-standby").description("let the leader go on without a standby").action(handler(dropStandby));
  cluster
    .command("status")
    .description("show this machine's part in the cluster, and which one leads")
    .action(handler(async (invocation) => printState(invocation, await stateOf(invocation.home))));
  program
    .command("promote")
    .description("make this standby the cluster's leader")
    .option(
      "--stream-lost",
      "go on although the broker has lost the log stream; only if this standby was never dropped",
    )
    .action(handler(promote));
}

async function addNode({ home, options, print }: Invocation<{ name: string; out: string }>): Promise<void> {
  if (!/^[A-Za-z0-9][\w-]{0,31}$/.test(options.name))
    throw usage('a node\'s name is up to 32 letters, digits, "_" and "-".');
  refuseCopy(home);
  // Two homes with one name could both confirm as the standby, or both lead.
  const node = newId(options.name).slice(0, options.name.length + 9);
  const out = resolve(options.out);
  await copyHome(home, out, { as: "node", name: node });
  print({ node, out }, () => [
    plain(`Wrote the node ${node} to ${out}. Move it, never copy it, to its machine, and run "ledger up" there.`),
  ]);
}

async function joinAsStandby(invocation: Invocation<unknown>): Promise<void> {
  const { home } = invocation;
  const connection = await brokerOf(home, (await ensureUp(home)).urls.nats ?? "")("core");
  const leader = await askLeader(connection).finally(() => connection.close());
  if (!leader) throw new LedgerError("ledger_unavailable", "no leader answers. Start it first.");
  if (leader.leader === nodeOf(home)) {
    throw usage(
      `this node is the leader. Run this on another${leader.leader === firstNode ? ', made with "ledger cluster add-node"' : ""}.`,
    );
  }
  // Commits wait for the standby, so it catches up first.
  const { size } = peekCheckpoint(leader.checkpoint);
  if (!(await waitFor(async () => (await stateOf(home)).size >= size, 60_000, 100))) {
    throw new LedgerError(
      "ledger_unavailable",
      'this node is still catching up. Watch "ledger cluster status", then try again.',
    );
  }
  await logAndShow(invocation, { change: "standby_joined", node: nodeOf(home) });
}

function dropStandby(invocation: Invocation<unknown>): Promise<void> {
  return logAndShow(invocation, { change: "standby_dropped" });
}

async function logAndShow(
  invocation: Invocation<unknown>,
  change: Parameters<typeof leadershipEvent>[0],
): Promise<void> {
  const index = await logRecord(invocation.home, leadershipEvent(change));
  await waitFor(async () => (await stateOf(invocation.home)).size > index, 5000);
  printState(invocation, await stateOf(invocation.home));
}

async function promote(invocation: Invocation<{ streamLost?: boolean }>): Promise<void> {
  const { home, options } = invocation;
  await ensureUp(home);
  await askSocket(home.ledgerSocket, "/promote", { streamLost: options.streamLost ?? false }, 90_000);
  printState(invocation, await stateOf(home));
}

function stateOf(home: Home): Promise<NodeState> {
  return askSocket(home.ledgerSocket, "/state");
}

function printState({ print }: Invocation<unknown>, state: NodeState): void {
  const { node, role, size, leader, standby = null } = state;
  print({ ...state, standby }, () => [
    `This node, ${node}, is ${role === "replica" ? "a" : "the"} ${role}, and holds ${counted(size, "entry", "entries")}.`,
    `The leader is ${leader}, ${standby ? `and the standby is ${standby}` : "with no standby"}.`,
  ]);
}
