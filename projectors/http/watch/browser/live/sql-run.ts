// The SQL box's one query. Its answer outlives the view, so that Back finds it again.
import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../../../proto/errors.js";
import { Vault } from "../shared/content.js";
import { type Answer, sql } from "./bridge.js";

export type Result =
  | { readonly state: "running" | "cancelled" | "withdrawn" }
  | { readonly state: "refused"; readonly problem: string }
  | ({ readonly state: "answered"; readonly query: string; readonly millis: number } & Answer);

let kept: { result: Result; vault: string } | undefined;
let running: { query: string; stop: AbortController } | undefined;

export function useSqlRun(): { result: Result | undefined; run(query: string): Promise<void>; cancel(): void } {
  const vault = useContext(Vault).version;
  const [, setShown] = useState(kept);
  const show = (result: Result): void => {
    kept = { result, vault };
    setShown(kept);
  };
  const cancel = (): void => {
    if (running) show({ state: "cancelled" });
    running?.stop.abort();
    running = undefined;
  };
  useEffect(() => cancel, []);

  async function run(query: string): Promise<void> {
    if (running?.query === query) return;
    cancel();
    const [stop, start] = [new AbortController(), Date.now()];
    running = { query, stop };
    show({ state: "running" });
    const result = await sql(stop.signal, query).then(
      (answer): Result => ({ state: "answered", ...answer, query, millis: Date.now() - start }),
      (error: unknown): Result => ({ state: "refused", problem: messageOf(error) }),
    );
    if (stop.signal.aborted) return;
    running = undefined;
    show(result);
  }
  if (kept?.result.state === "answered" && kept.vault !== vault) kept = { result: { state: "withdrawn" }, vault };
  return { result: kept?.result, run, cancel };
}
