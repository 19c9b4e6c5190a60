import type { VNode } from "preact";
import { Empty } from "../shared/marks.js";
import { linkTo } from "./place.js";

export function NothingYet({ what }: { what: "session" | "action" }): VNode {
  return (
    <Empty title={what === "session" ? "No session is recorded yet" : "Nothing is recorded yet"} command="ledger setup">
      Run this to record your coding agents, or put <code>ledger wrap any --</code> before an agent's command. Each{" "}
      {what} appears here as it happens.{" "}
      {what === "session" && <a href={linkTo("actions")}>Actions lists those that belong to no session.</a>}
    </Empty>
  );
}
