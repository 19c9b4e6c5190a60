import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { needProgram } from "../../test/support/outside.js";
import { locateHome } from "../home.js";
import { choosePorts } from "../ports.js";
import { brokerAccounts } from "./accounts.js";
import { configureBroker, launchBroker } from "./server.js";

test("a subscriber's ack reaches the stream's account by the older subject and by the newer", async (context) => {
  const home = locateHome(mkdtempSync(join(tmpdir(), "ledger-acks-")));
  mkdirSync(home.run, { recursive: true });
  const { nats: port } = await choosePorts("127.0.0.1", { gateway: 0, bridge: 0, nats: 0 }, ["nats"]);
  configureBroker(
    home,
    { host: "127.0.0.1", port },
    brokerAccounts([], () => "made-up"),
  );
  const { child, ready } = launchBroker(home, needProgram(context, "nats-server"));
  onTestFinished(() => {
    child.kill("SIGKILL");
    rmSync(home.root, { recursive: true, force: true, maxRetries: 3 });
  });
  await ready;
  const as = (user: string) => connect({ servers: `127.0.0.1:${port}`, user, pass: "made-up", reconnect: false });
  const [owner, reader] = [await as("out"), await as("reader")];
  owner.subscribe("$JS.ACK.>", { callback: (_, message) => void message.respond("heard") });
  await owner.flush();
  for (const before of ["", "_.HASH."])
    expect((await reader.request(`$JS.ACK.${before}EVIDENCE.mine.1.1.1.1.0`)).string()).toBe("heard");
  await expect(reader.request("$JS.ACK._.HASH.OTHER.mine.1.1.1.1.0")).rejects.toThrow(/permissions/i);
});
