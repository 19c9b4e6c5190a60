// A notice as a message for Slack's incoming webhooks. Whatever an agent could have chosen is in a plain_text block.
import type { Notice, NoticeDetails } from "./notice.js";

/** Slack refuses a section of more than 3,000 characters. */
const maxCharacters = 2900;
const stepsShown = 6;

export function slackMessage(notice: Notice): object {
  const { title, lines, about } = wordsOf(notice);
  const details = about?.details ? detailLines(about.details) : [];
  const link = about && { type: "section", text: { type: "mrkdwn", text: `<${about.url}|Open it in Watch>` } };
  const footer = { type: "context", elements: [plain([about?.id, notice.id].filter(Boolean).join(" · "))] };
  const sections = [title, lines.join("\n"), ...details].map((text) => ({ type: "section", text: plain(text) }));
  return {
    // What a phone's notification shows.
    text: plain(title).text,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [...sections, ...(link ? [link] : []), footer],
  };
}

function wordsOf(notice: Notice) {
  if (notice.type === "test")
    return { title: "Evidence Ledger: a test", lines: ["Alerts and approvals will arrive here."], about: undefined };
  if (notice.type === "alert") {
    const { severity, rule, agent, explanation } = notice.alert;
    return { title: `Alert (${severity}): ${rule}, for ${agent}`, lines: [explanation], about: notice.alert };
  }
  const { agent, tool, commands, quorum, answerBy } = notice.approval;
  const need = `It needs ${quorum} ${quorum === 1 ? "approval" : "approvals"} by ${answerBy.slice(0, 16).replace("T", " ")} UTC.`;
  const call = commands.length > 0 ? `${tool} (${commands.join(", ")})` : tool;
  return { title: `Approval wanted, for ${agent}`, lines: [`The call is ${call}.`, need], about: notice.approval };
}

function detailLines({ person, machine, cwd, steps }: NoticeDetails): string[] {
  const where = [person, machine && `on ${machine}`, cwd && `in ${cwd}`].filter(Boolean).join(" ");
  return [where, ...steps.slice(-stepsShown).map(({ summary, command }) => command ?? summary)].filter(Boolean);
}

/** Slack reads these three characters as markup, as in `<!channel>`, and control characters could reorder the text. */
function plain(text: string): { type: "plain_text"; text: string; emoji: false } {
  const escaped = text
    .replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, "\ufffd")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
  const cut = escaped.length > maxCharacters ? `${escaped.slice(0, maxCharacters).replace(/&\w*$/, "")}…` : escaped;
  return { type: "plain_text", text: cut.toWellFormed(), emoji: false };
}
