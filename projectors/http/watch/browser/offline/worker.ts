// Verifies one bundle away from the page's thread, then answers questions about what it proved.

import { mayHaveGaps } from "../../../../../ledger/bundle/held.js";
import type { Row } from "../../../../../ledger/bundle/lines.js";
import type { Question } from "../../../../../ledger/bundle/statement.js";
import { gapsUnjudged } from "../../../../../ledger/bundle/verify.js";
import { verifyBundleOrReceipt } from "../../../../../ledger/capabilities/document.js";
import { portable } from "../../../../../ledger/proofs/portable.js";
import { type ActionSummary, answerAction, timelineEntry } from "../../../../../ledger/verify/report.js";
import { decodeEntry } from "../../../../../proto/entry.js";
import { messageOf } from "../../../../../proto/errors.js";
import { folded, pseudonymOf } from "../shared/search.js";
import { toldWith } from "../shared/told.js";
import { Holdings } from "./holdings.js";
import { type Answer, type Asked, type Calls, rowsAtOnce, sessionsAtOnce } from "./messages.js";
import { claimedKey, linesOf } from "./reading.js";

const maxRows = 1000;
const holdings = new Holdings();
const { held } = holdings;
let question: Question | undefined;
let actions: readonly ActionSummary[] = [];
let origin = "";

const calls: { [Name in keyof Calls]: (asked: Asked<Name>) => Answer<Name> | Promise<Answer<Name>> } = {
  async verify({ file, key, witnesses }) {
    const rows: Row[] = [];
    const trusted = key || (await claimedKey(file));
    const lines = linesOf(file, (progress) => postMessage({ progress }));
    const whole = await verifyBundleOrReceipt(portable, lines, trusted ? [trusted] : [], {
      witnesses,
      onEntry: (_, entry) => holdings.add(entry),
      onContent: (entry, content, bytes) => holdings.addContent(entry, content, bytes),
      onRow: (row) => rows.length < maxRows && rows.push(row),
    });
    const { actions: listed = [], entries: _, ...report } = whole;
    actions = listed;
    origin = report.checkpoint.origin ?? "";
    question = report.question;
    // The page holds the whole session, so it can see when there is nothing that could be a gap.
    if (question?.type === "session" && !mayHaveGaps(held.tell(question.sessionId, question).session))
      report.warnings = report.warnings.filter((warning) => warning !== gapsUnjudged);
    const sessionIds = question ? held.sessionIds(question) : [];
    return {
      report,
      rows,
      alerts: question ? holdings.alerts() : [],
      looseCount: holdings.loose().length,
      sessionCount: sessionIds.length,
      roles: [...held.roles],
    };
  },
  list({ text, verdict, start }) {
    const texts = [text, pseudonymOf(origin, text)].map(folded);
    const found = actions.filter((one) => (verdict || one.verdict) === one.verdict && holdings.matches(one, texts));
    return { rows: found.slice(start, start + rowsAtOnce).flatMap((one) => holdings.rowOf(one)), total: found.length };
  },
  action: ({ actionId, agent }) => answerAction(actionId, held.entriesOf(actionId), agent),
  loose: () =>
    holdings
      .loose()
      .slice(0, maxRows)
      .map(({ bytes, index }) => timelineEntry(decodeEntry(bytes, index))),
  content: (digest) => held.content(digest),
  story(place) {
    const sessionId = question && held.sessionIds(question)[place];
    return question && sessionId ? toldWith(held.tell(sessionId, question)) : undefined;
  },
  sessions: (start) =>
    (question ? held.sessionIds(question) : []).slice(start, start + sessionsAtOnce).flatMap((id) => {
      const story = question && held.tell(id, question).story;
      const prompt = story?.turns.find((turn) => turn.prompt?.text)?.prompt?.text?.slice(0, 200);
      return story ? { sessionId: id, agent: story.agents[0] ?? "", startedAt: story.startedAt ?? "", prompt } : [];
    }),
};

async function answer<Name extends keyof Calls>(name: Name, asked: Asked<Name>): Promise<Answer<Name>> {
  return calls[name](asked);
}

addEventListener("message", ({ data: { name, asked }, ports: [port] }) =>
  answer(name, asked).then(
    (result) => port?.postMessage({ result }),
    (error: unknown) => port?.postMessage({ problem: messageOf(error) }),
  ),
);
