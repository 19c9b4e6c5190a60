import { z } from "zod";
import { invalid } from "../failure.js";
import type { Provider } from "../provider.js";
import { bearer } from "../vendor-http.js";
import { type Draft, type Issue, type TrackerSettings, trackerProvider } from "./tracker.js";

const issue = z
  .object({
    iid: z.int(),
    description: z.string().nullish(),
    state: z.string(),
    assignees: z.array(z.object({ id: z.int() })).nullish(),
    labels: z.array(z.string()),
    created_at: z.string(),
    updated_at: z.string(),
    closed_at: z.string().nullish(),
    moved_to_id: z.int().nullish(),
    _links: z.object({ closed_as_duplicate_of: z.string().nullish() }).optional(),
  })
  .transform((wire): Issue => {
    const closed = wire.moved_to_id || wire._links?.closed_as_duplicate_of ? "other" : "completed";
    return {
      number: wire.iid,
      body: wire.description ?? "",
      state: wire.state === "closed" ? closed : "open",
      assignees: (wire.assignees ?? []).map(({ id }) => `${id}`),
      labels: wire.labels.map((label) => label.toLowerCase()),
      createdAt: wire.created_at,
      updatedAt: wire.updated_at,
      closedAt: wire.closed_at ?? undefined,
    };
  });

/** The work capabilities on GitLab's issues. */
export function gitlabProvider(settings: TrackerSettings): Provider {
  return trackerProvider(
    {
      id: "gitlab",
      vendor: { name: "GitLab", url: settings.url ?? "https://gitlab.com/api/v4", headers: bearer },
      issue,
      comment: z.object({ body: z.string() }),
      commentsPath: "notes",
      editMethod: "PUT",
      maxBodyCharacters: 1_000_000,
      closing: { state_event: "close" },
      pathOf: (repository) => `/projects/${encodeURIComponent(repository)}`,
      inert,
      creating,
      // The free tier keeps one assignee, so the new one replaces the rest on every tier.
      assigning: (user) => ({ assignee_ids: [Number(user)] }),
      since: (time) => ({ scope: "all", order_by: "created_at", sort: "asc", updated_after: time }),
    },
    settings,
  );
}

function creating({ title, body, assignee, labels, due }: Draft): object {
  if (labels.some((label) => label.includes(",")))
    throw invalid("GitLab would split a label at its comma. Take the comma out.");
  const assignees = assignee && { assignee_ids: [Number(assignee)] };
  return { title, description: body, labels: labels.join(","), due_date: due?.slice(0, 10), ...assignees };
}

/**
 * GitLab runs a line such as `/close` as a command, once it has dropped carriage returns and trimmed the text.
 * Markdown shows `\/` as a slash. `@all` notifies every member, unless an invisible space splits it.
 */
function inert(text: string): string {
  return text
    .replace(/\r\n?/g, "\n")
    .replaceAll("\0", "")
    .replace(/^([^\S\n]*)\/(?=\w+(?![\w/.]))/gm, "$1\\/")
    .replace(/(?<!\w)@(?=all\b)/gi, "@\u200b");
}
