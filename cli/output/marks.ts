// The record mark and the risk mark, for a terminal. Nothing here is green, since neither can say that a step was safe.
import type { Severity } from "../../ledger/alerts/alert.js";
import type { Verdict } from "../../ledger/lifecycle/verdict.js";
import { alertsText, type Raised, recordText, riskOf } from "../../ledger/readable/marks.js";
import { paint, plain, type Styled } from "./terminal.js";

export const recordStyles = { verified: undefined, partial: "yellow", fail_closed: "red" } as const;
export const riskStyles = { low: undefined, medium: "yellow", high: "red", critical: "red" } as const;
export const riskSign = "▲";

export function recordCell(verdict: Verdict, reasons?: readonly string[]): Styled {
  return { text: recordText(verdict, reasons), style: recordStyles[verdict] };
}

export function riskCell(risk: Severity | undefined): Styled {
  return risk ? { text: `${riskSign} ${risk}`, style: riskStyles[risk] } : { text: "" };
}

/** Such as "▲ high, from 1 alert (secret-sent)". */
export function riskText(alerts: readonly Raised[], stream?: NodeJS.WriteStream): string {
  const { text, style } = riskCell(riskOf(alerts));
  return text ? `${paint(style, text, stream)}, from ${plain(alertsText(alerts))}` : "no alert was raised";
}
