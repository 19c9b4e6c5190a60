import { rmSync, statSync, writeFile } from "node:fs";
import { join } from "node:path";
import type { FastifyPluginAsync, FastifyRequest } from "fastify";
import { BackgroundJob } from "../../../infra/background-job.js";
import { listIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { bodyOf } from "../../../infra/http.js";
import { report } from "../../../infra/report.js";
import { watchFolder } from "../../../infra/watch-folder.js";
import { digestSource } from "../../../ledger/digests.js";
import type { HookProviderId } from "../../../ledger/state/installs.js";
import { toBase64 } from "../../../proto/base64.js";
import { messageOf } from "../../../proto/errors.js";
import { bearerToken } from "../../access.js";
import type { SpoolDrain } from "../delivery/drain.js";
import type { Spool } from "../delivery/spool.js";
import type { TranscriptSources } from "../transcripts/facts.js";
import { heldReply } from "./denial.js";
import { hookFiles } from "./files.js";
import type { HookHost } from "./host.js";
import type { OnLogged } from "./maintenance.js";
import type { HookDialect } from "./provider.js";
import { HookService } from "./service.js";
import { denialMarker, hookSpoolType, spoolHookRun } from "./spooled.js";

export interface HookRoutes {
  readonly home: Home;
  readonly host: HookHost;
  readonly drain: SpoolDrain;
  readonly dialects: Record<HookProviderId, HookDialect>;
  /** Without them, no transcript is read. */
  readonly transcripts?: TranscriptSources;
}

const payloadBytes = 64 * 1024 * 1024;

/** The handlers' routes. They are for the home's socket alone, since a payload must not leave the machine. */
export const hookRoutes: FastifyPluginAsync<HookRoutes> = async (server, options) => {
  const { home, host, drain, dialects, transcripts } = options;
  // The file only says where to look: health proves the entry, and does without the file if it is wrong.
  const onLogged: OnLogged = ({ id }, index) =>
    writeFile(hookFiles(home, id).newestEntry, `v1 ${String(index).padEnd(16)}\n`, { flag: "r+" }, () => {});
  const service = new HookService(host, dialects, onLogged, transcripts);
  drain.handle(hookSpoolType, (items) => service.drain(items));

  for (const mode of ["observe", "control"]) {
    server.post<{ Querystring: { left?: unknown } }>(
      `/hooks/${mode}`,
      { bodyLimit: payloadBytes },
      async (request, reply) => {
        const gated = mode === "control";
        const install = await service.authorize(bearerToken(request.headers.authorization) ?? "", gated);
        if (drain.spool.names(install.agent).length > 0) await drain.flush();
        const id = headerOf(request, "ledger-delivery") ?? "";
        const [startedIn, run] = ["ledger-started-in", "ledger-run"].map((name) => headerOf(request, name));
        const delivery = {
          payload: bodyOf(request),
          id,
          gated,
          startedIn,
          run,
          waitSeconds: Number(request.query.left) || 0,
        };
        const text = await service.deliver(install, delivery);
        return reply
          .code(text === heldReply ? 202 : 200)
          .type("text/plain")
          .send(text);
      },
    );
  }

  server.get<{ Params: { nonce: string } }>("/hooks/self-tests/:nonce", (request) => ({
    arrived: service.maintenance.selfTests.get(request.params.nonce) === true,
  }));

  const sweeping = new BackgroundJob(() => spoolMarkedDenials(drain.spool, host), {
    retryMillis: 2000,
    onError: (error) => report("warn", "a hook's denial must wait", { cause: messageOf(error) }),
  });
  const stopWatching = watchFolder(drain.spool.folder, (name) => {
    if (name === undefined || denialMarker.test(name)) sweeping.wake();
  });
  sweeping.wake();
  server.addHook("onClose", () => {
    stopWatching();
    return sweeping.stop();
  });
};

/** Nothing is known of a call that a broken handler denied, but whose it was and when. */
async function spoolMarkedDenials(spool: Spool, host: HookHost): Promise<void> {
  for (const name of listIfPresent(spool.folder)) {
    const [, id, delivery] = denialMarker.exec(name) ?? [];
    if (!id || !delivery) continue;
    const installs = [...(await host.installs.current()).values()];
    const { agent = "unknown", leaseId = "" } = installs.findLast((install) => install.id === id) ?? {};
    const path = join(spool.folder, name);
    const source = toBase64(digestSource(host.digestKey(agent), name));
    const hookRun = { source, delivery, seenAtMicros: Math.floor(statSync(path).mtimeMs) * 1000, steps: [] };
    spoolHookRun(spool, agent, { leaseId, hookRun, denial: { fault: "handler_failed" } });
    rmSync(path);
  }
}

/** Node reads a header's bytes as Latin-1, and a path is UTF-8. */
function headerOf(request: FastifyRequest, name: string): string | undefined {
  const value = request.headers[name];
  return typeof value === "string" && value ? Buffer.from(value, "latin1").toString() : undefined;
}
