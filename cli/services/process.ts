// The entry point of each process that `up` starts: process.js <service> <plan as JSON>.
import { endOrphanedBroker } from "../../infra/broker/server.js";
import { loadConfig } from "../../infra/config.js";
import { locateHome } from "../../infra/home.js";
import { report } from "../../infra/report.js";
import { refused } from "../../proto/receipt.js";
import type { Plan, StartService } from "./plan.js";

const services: Record<string, () => Promise<{ start: StartService }>> = {
  ledger: () => import("./ledger.js"),
  ingest: () => import("./ingest.js"),
  projectors: () => import("./projectors.js"),
};

const [name = "", planJson = ""] = process.argv.slice(2);
const plan: Plan = JSON.parse(planJson);
const home = locateHome(plan.home);
// The NATS client makes an Error for every request, and no service ever prints a stack.
Error.stackTraceLimit = 0;
process.title = `ledger ${name}`;

function halt(error: unknown): never {
  const { code, message } = refused(error);
  report("error", "stopping", { code, cause: message });
  process.exit(1);
}

// A terminal's Ctrl-C reaches the whole group, but `up` stops the services in their order.
process.on("SIGINT", () => {}).on("SIGHUP", () => {});
// The log of a killed `up` may be a closed pipe.
process.stderr.on("error", () => {});
const stopAsked = new Promise<"stopped" | "orphaned">((resolve) => {
  process.on("SIGTERM", () => resolve("stopped")).once("disconnect", () => resolve("orphaned"));
});

const starting = (async () => {
  const service = await services[name]?.();
  return service?.start({ home, config: loadConfig(home), plan, halt });
})();
starting.then(
  () => process.connected && process.send?.({}),
  (error: unknown) => (process.connected ? process.send?.(refused(error), () => halt(error)) : halt(error)),
);

stopAsked
  .then(async (how) => {
    // Nothing may outlive a killed `up`: it would hold a port or a lock that the next one needs.
    if (how === "orphaned") {
      setTimeout(() => process.exit(1), 1500);
      await endOrphanedBroker(home);
    }
    await (await starting)?.();
    process.exit(0);
  })
  .catch(halt);
