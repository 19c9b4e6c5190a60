import type { VNode } from "preact";
import { describeQuestion } from "../../../../../ledger/bundle/statement.js";
import { type Verdict, worst } from "../../../../../ledger/lifecycle/verdict.js";
import { aboutTheRecord, alertsText, recordCounts, recordWords, riskOf } from "../../../../../ledger/readable/marks.js";
import { Findings } from "../shared/action-detail.js";
import { visible, words } from "../shared/format.js";
import { Checked, Icon, type IconName, Notice, RiskMark, recordTones, type Tone, toneOf } from "../shared/marks.js";
import { recordWord } from "../shared/trust.js";
import type { Examined } from "./messages.js";

const titleOf = (verdict: Verdict): string => `Record ${recordWords[verdict]}`;
const receiptTitles = {
  partial: "Genuine, and it reports partial coverage",
  fail_closed: "Genuine, and it reports that recording is broken",
};

export function Banner(props: {
  tone: Tone | "accent";
  icon?: IconName;
  title: string;
  children?: VNode | string;
}): VNode {
  return (
    <section class={`banner card ${props.tone}`} aria-live="polite">
      <Icon name={props.icon ?? "record"} />
      <div>
        <h1>{props.title}</h1>
        {props.children}
      </div>
    </section>
  );
}

/** The verdict. A bundle that holds only under the key that it names itself is never called intact. */
export function Outcome({ report, alerts, hasKey }: Examined & { hasKey: boolean }): VNode {
  const { verdict, question, issuedAt, counts, checked, warnings, findings } = report;
  if (report.reasons.includes("not_a_bundle")) {
    return (
      <Banner tone="bad" title="This is another kind of file">
        <Findings findings={findings} />
      </Banner>
    );
  }
  if (!question) {
    return (
      <Banner tone="bad" title={titleOf("fail_closed")}>
        <div>
          <p>Nothing in this file can be relied on, so none of it is shown.</p>
          <Findings findings={findings} />
        </div>
      </Banner>
    );
  }
  // A receipt can be genuine and still say that little is recorded.
  const status = report.receipt?.verification.status ?? "verified";
  const awaitsKey = !hasKey && verdict !== "fail_closed";
  const title = status === "verified" ? titleOf(verdict) : receiptTitles[status];
  const tone = recordTones[worst([verdict, status])];
  return (
    <Banner
      tone={awaitsKey ? "warn" : tone === "quiet" ? "accent" : tone}
      icon={awaitsKey ? "key" : undefined}
      title={awaitsKey ? "The key is not confirmed yet" : title}
    >
      <div>
        {!hasKey && !awaitsKey && <Notice tone="warn">The key is not confirmed either.</Notice>}
        <p>
          This is <bdi>{visible(describeQuestion(question))}</bdi>, as of <time>{visible(String(issuedAt))}</time>.
        </p>
        {counts && counts.verified + counts.partial + counts.fail_closed > 1 && (
          <p class="muted">The records of its actions: {recordCounts(counts, recordWord("verified", hasKey))}.</p>
        )}
        {hasKey && verdict !== "fail_closed" && !report.receipt && <p class="muted">{aboutTheRecord}</p>}
        {alerts.length > 0 && (
          <p class="marks raised">
            <RiskMark risk={riskOf(alerts)} /> from {visible(alertsText(alerts))}
          </p>
        )}
        {status !== "verified" && (
          <Notice tone={toneOf(status)}>
            The receipt's own status is <code>{status}</code>:{" "}
            {visible(words(report.receipt?.verification.reasons.join(", ") ?? ""))}.
          </Notice>
        )}
        <Findings findings={findings} />
        <Checked
          claims={checked.map((claim) =>
            visible(hasKey ? claim : claim.replace("the key that you trust", "the key that the file names")),
          )}
        />
        {warnings.map((warning) => (
          <Notice key={warning} tone="quiet">
            {warning}
          </Notice>
        ))}
      </div>
    </Banner>
  );
}
