// What a bundle holds, for a terminal: each session's story, and then the content that it discloses.
import type { Held } from "../../ledger/bundle/held.js";
import type { Question } from "../../ledger/bundle/statement.js";
import { isDetailRole } from "../../ledger/details/format.js";
import type { Story } from "../../ledger/details/story.js";
import type { Passage } from "../../ledger/readable/passage.js";
import { passagesOf } from "../../ledger/readable/passages.js";
import { storyLines, type Whose, whoseIn } from "./story.js";
import { paint, plain } from "./terminal.js";

export interface Disclosed {
  /** `isWhole` is false where the bundle may hold only some of the session. */
  readonly stories: readonly (Story & Whose & { readonly isWhole: boolean })[];
  readonly parts: readonly {
    readonly index: number;
    readonly actionId: string | undefined;
    readonly name: string | undefined;
    readonly role: string | undefined;
    readonly passages: readonly Passage[];
  }[];
}

export function disclosedIn(held: Held, question: Question): Disclosed {
  const told = held.sessionIds(question).map((id) => held.tell(id, question));
  const inStories = new Set(told.flatMap(({ session }) => session.entries.map(({ index }) => index)));
  const parts = held.entries().flatMap(({ index, event: { actionId, name, kind, content = [] } }) =>
    content.flatMap(({ role, digest }) => {
      const bytes = isDetailRole(role) && inStories.has(index) ? undefined : held.content(digest);
      if (!bytes) return [];
      const passages = passagesOf(kind, role, bytes);
      const raw: Passage = { label: role ?? "content", form: "code", text: new TextDecoder().decode(bytes) };
      return { index, actionId, name, role, passages: passages.length > 0 ? passages : [raw] };
    }),
  );
  const stories = told.map(({ story, session, isWhole }) => ({ ...story, ...whoseIn(session.entries), isWhole }));
  return { stories, parts };
}

export function disclosedLines({ stories, parts }: Disclosed): string[] {
  if (stories.length + parts.length === 0) return ["", "The bundle holds no session, and discloses no content."];
  return [
    ...stories.flatMap((story) => ["", ...storyLines(story)]),
    ...parts.flatMap(({ index, actionId, name, role = "content", passages }) => [
      "",
      paint("bold", plain(`The ${role} of ${(name !== role && name) || actionId || "a note"} (entry ${index})`)),
      ...passages.filter(({ isBackground }) => !isBackground).flatMap(passageLines),
      ...(passages.some(({ isBackground }) => isBackground) ? [paint("dim", `  ${leftOut}`)] : []),
    ]),
  ];
}

const leftOut = "System prompts, reasoning and earlier turns are left out here. --json has them.";

/** Each line of anyone's text is set off, so that none can pass for the command's own. */
function passageLines({ label, form, text }: Passage): string[] {
  const lines = text
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => {
      const shown = plain(line.replaceAll("\t", "  "));
      const style = form === "diff" && (line.startsWith("+") ? "green" : line.startsWith("-") && "red");
      return `  | ${style ? paint(style, shown) : shown}`;
    });
  return [`  ${plain(label)}`, ...lines];
}
