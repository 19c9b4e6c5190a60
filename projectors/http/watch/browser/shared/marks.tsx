// The small pieces that both pages are made of.
import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Severity } from "../../../../../ledger/alerts/alert.js";
import type { Verdict } from "../../../../../ledger/lifecycle/verdict.js";
import { aboutTheRecord, reasonsText, stateText } from "../../../../../ledger/readable/marks.js";
import { visible } from "./format.js";
import { KeyConfirmed, recordWord } from "./trust.js";

const drawings = {
  good: "M3.5 8.5l3 3 6-7",
  warn: "M8 3.5v5.5M8 12.25v.25",
  bad: "M4 4l8 8M12 4l-8 8",
  quiet: "M4.5 8h7",
  shield: "M8 1.5l5.5 2v4.2c0 3.3-2.3 5.7-5.5 6.8-3.2-1.1-5.5-3.5-5.5-6.8V3.5zM5.6 8l1.7 1.7 3.2-3.5",
  record: "M4 2h8v12H4zM6.5 5.5h3M6.5 8h3M6.5 10.5h1.5",
  risk: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.3v.1",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zv12M8 5h4.5M8 8h6M8 11h4.5",
  key: "M10.5 2a3.5 3.5 0 1 1-1.4 6.7L4 14H2v-2l5.3-5.1A3.5 3.5 0 0 1 10.5 2z",
  llm: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z",
  tool: "M3 4.5L6.5 8 3 11.5M8.5 12H13",
  process: "M5 3l8 5-8 5z",
  read: "M4 2h5l3 3v9H4zM6.5 8h3M6.5 10.7h3",
  write: "M2.5 13.5l.8-3.2L11 2.6 13.4 5l-7.7 7.7zM9.5 4.1l2.4 2.4",
  host: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM2 8h12M8 2c-3 3.5-3 8.5 0 12M8 2c3 3.5 3 8.5 0 12",
  person: "M8 2.5a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM3 13.5c.6-2.3 2.5-3.4 5-3.4s4.4 1.1 5 3.4",
  other: "M8 4.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
};

export type Tone = "good" | "warn" | "bad" | "quiet";
export type IconName = keyof typeof drawings;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={drawings[name]} />
    </svg>
  );
}

export function KindIcon({ kind }: { kind: string }): VNode {
  return (
    <span class={`kind ${kind}`} title={kind}>
      <Icon name={kind === "llm" || kind === "tool" || kind === "process" ? kind : "other"} />
    </span>
  );
}

const tones = new Map<string, Tone>([
  ...["verified", "ok", "observed"].map((code) => [code, "good"] as const),
  ...["partial", "silent", "awaiting_first_event", "unknown", "ask", "steer"].map((code) => [code, "warn"] as const),
  ...["fail_closed", "attention", "failed", "denied", "deny"].map((code) => [code, "bad"] as const),
]);

export function toneOf(code: string): Tone {
  return tones.get(code) ?? "quiet";
}

/** An intact record is never green, because green beside a harmful step reads as "safe". */
export const recordTones = { verified: "quiet", partial: "warn", fail_closed: "bad" } as const;
const riskTones = { low: "quiet", medium: "warn", high: "bad", critical: "bad" } as const;

/** Whether the evidence holds. */
export function RecordMark({ verdict, reasons = [] }: { verdict: Verdict; reasons?: readonly string[] }): VNode {
  return (
    <span class={`record ${recordTones[verdict]}`} title={reasonsText(reasons) || aboutTheRecord}>
      <Icon name="record" />
      record {recordWord(verdict, useContext(KeyConfirmed))}
    </span>
  );
}

/** What the alerts say of the agent. No other mark is filled with colour. */
export function RiskMark({ risk }: { risk: Severity | undefined }): VNode | null {
  if (!risk) return null;
  return (
    <span class={`risk ${riskTones[risk]}`}>
      <Icon name="risk" />
      {risk} risk
    </span>
  );
}

/** A state. Its sign says what its colour does. */
export function Badge(props: { code: string }): VNode {
  const isConfirmed = useContext(KeyConfirmed);
  const code = props.code === "verified" && !isConfirmed ? "unconfirmed" : props.code;
  return (
    <span class={`badge ${toneOf(code)}`}>
      <Icon name={toneOf(code)} />
      {visible(stateText(code))}
    </span>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {typeof children === "string" ? visible(children) : children}
    </div>
  );
}

/** Says why there is nothing here, and which command would change that. */
export function Empty(props: { title: string; command?: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h3>{props.title}</h3>
      <p>{props.children}</p>
      {props.command && <code class="command">{props.command}</code>}
    </div>
  );
}

export function Card(props: { title: string; about?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span class="muted">{props.about}</span>
      </header>
      {props.children}
    </section>
  );
}

export function Checked({ claims }: { claims: readonly string[] }): VNode {
  const sign = useContext(KeyConfirmed) ? "good" : "quiet";
  return (
    <ul class="checked quiet">
      {claims.map((claim) => (
        <li key={claim}>
          <Icon name={sign} />
          <span>{claim}</span>
        </li>
      ))}
    </ul>
  );
}
