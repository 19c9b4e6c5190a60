import { report } from "../../infra/report.js";
import { repeat } from "../../infra/wait.js";
import { erase } from "../../ledger/vault/erase.js";
import { messageOf } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import type { Server } from "./context.js";

/** Erases content once it is older than `vault.keepDays`, and details after `vault.detailsDays`: now, and then at least every hour. */
export function startRetention({ home, config, intake }: Server): void {
  const log = (event: Event): Promise<number> => intake.record(event);
  const expire = (days: number, only?: "details"): void => {
    const keepMillis = days * 86_400_000;
    void repeat(
      Math.min(3_600_000, Math.max(500, keepMillis / 4)),
      async () => void (await erase(home, { before: Math.floor(Date.now() - keepMillis), only }, "retention", log)),
      (error) => report("warn", "old content was not erased", { cause: messageOf(error) }),
    );
  };
  if (config.vault.keepDays !== undefined) expire(config.vault.keepDays);
  expire(config.vault.detailsDays, "details");
}
