// Details are content, so they never wait in a spool. They follow their event once that has its receipt.
import { waitFor } from "../../infra/wait.js";
import { refused } from "../../proto/receipt.js";
import type { Link } from "./link.js";
import { warn } from "./warn.js";

/** Adds details to a link. Without `post`, its way to the ledger cannot carry them. */
export function withDetails(link: Link, post?: (body: string) => Promise<unknown>): Link {
  let waiting = 0;
  let sent: Promise<unknown> = Promise.resolve();
  const drop = (why: string): void => warn({ code: "details_dropped", message: `details were not kept: ${why}` });
  return {
    send(draft) {
      const receipt = link.send(draft);
      const { details } = draft;
      if (details === undefined) return receipt;
      waiting += 1;
      sent = sent
        .then(() => receipt)
        .then(({ state }) => {
          if (!post) return drop("NATS does not carry them. Connect with a lease instead.");
          return state === "logged" ? post(details) : drop('their event is not logged yet. Check "ledger status".');
        })
        .catch((error: unknown) => warn(refused(error)))
        .finally(() => {
          waiting -= 1;
        });
      return receipt;
    },
    async flush(timeoutMillis) {
      const [logged, kept] = await Promise.all([
        link.flush(timeoutMillis),
        waitFor(() => waiting === 0, timeoutMillis, 5),
      ]);
      return logged && kept === true;
    },
    spoolNow: () => link.spoolNow(),
  };
}
