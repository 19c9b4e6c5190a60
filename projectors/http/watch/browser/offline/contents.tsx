import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type ContentSource, Vault } from "../shared/content.js";
import { DataTable } from "../shared/data-table.js";
import { count, plural } from "../shared/format.js";
import { Card } from "../shared/marks.js";
import { Actions } from "./actions.js";
import { CommitFiles } from "./commit-files.js";
import type { Examiner } from "./examiner.js";
import type { Examined } from "./messages.js";
import { Receipt } from "./receipt.js";
import { Stories } from "./stories.js";

interface Props extends Examined {
  readonly examiner: Examiner;
}

/** What an intact bundle holds. */
export function Contents(props: Props): VNode | null {
  const { question, answer, receipt, files } = props.report;
  if (!question || !answer || question.type === "absence") return null;
  if (question.type === "sql") {
    const { rows } = props;
    return (
      <Card title="Answer" about={`${count(rows.length)} of ${plural(answer.count, "row")}`}>
        <DataTable exact columns={question.columns.map(String)} rows={rows} />
      </Card>
    );
  }
  if (files) {
    return (
      <>
        <CommitFiles files={files} />
        <Entries {...props} isSession={question.type === "commit" && question.sessionIds.length === 1} />
      </>
    );
  }
  return receipt ? <Receipt receipt={receipt} /> : <Entries {...props} isSession={question.type === "session"} />;
}

function Entries({ examiner, roles, looseCount, sessionCount, isSession }: Props & { isSession: boolean }): VNode {
  const [showsStory, setShowsStory] = useState(isSession);
  const vault: ContentSource = {
    version: "",
    mayRead: (role) => roles.includes(role),
    async open({ content: { digest = "" } }) {
      const bytes = await examiner.ask("content", digest);
      return bytes ? { bytes } : { tone: "quiet", problem: "This file holds only the digest of this content." };
    },
  };
  return (
    <Vault.Provider value={vault}>
      {sessionCount > 0 && (
        <nav class="tabs" aria-label="Views">
          {[true, false].map((isStory) => (
            <button
              key={`${isStory}`}
              type="button"
              aria-pressed={isStory === showsStory}
              onClick={() => setShowsStory(isStory)}
            >
              {isStory ? (sessionCount === 1 ? "Story" : plural(sessionCount, "session")) : "Actions"}
            </button>
          ))}
        </nav>
      )}
      {showsStory ? (
        <Stories examiner={examiner} total={sessionCount} />
      ) : (
        <Actions examiner={examiner} looseCount={looseCount} />
      )}
    </Vault.Provider>
  );
}
