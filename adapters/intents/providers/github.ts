import { z } from "zod";
import type { Provider } from "../provider.js";
import { bearer } from "../vendor-http.js";
import { type Issue, type TrackerSettings, trackerProvider } from "./tracker.js";

const issue = z
  .object({
    number: z.int(),
    body: z.string().nullish(),
    state: z.string(),
    state_reason: z.string().nullish(),
    pull_request: z.unknown().optional(),
    assignees: z.array(z.object({ login: z.string() })).nullish(),
    labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])),
    created_at: z.string(),
    updated_at: z.string(),
    closed_at: z.string().nullish(),
  })
  .transform((wire): Issue => {
    // Issues that were closed before GitHub had reasons have none.
    const closed = (wire.state_reason ?? "completed") === "completed" ? "completed" : "other";
    return {
      number: wire.number,
      // A list of issues includes pull requests, and a marker in one of those is not ours.
      body: wire.pull_request ? "" : (wire.body ?? ""),
      state: wire.pull_request ? "other" : wire.state === "open" ? "open" : closed,
      assignees: (wire.assignees ?? []).map(({ login }) => login.toLowerCase()),
      labels: wire.labels.map((label) => label.toLowerCase()),
      createdAt: wire.created_at,
      updatedAt: wire.updated_at,
      closedAt: wire.closed_at ?? undefined,
    };
  });

/** The work capabilities on GitHub's issues. */
export function githubProvider(settings: TrackerSettings): Provider {
  const headers = (secret: string | undefined) => ({
    ...bearer(secret),
    accept: "application/vnd.github+json",
    "x-github-api-version": "2022-11-28",
  });
  return trackerProvider(
    {
      id: "github",
      vendor: { name: "GitHub", url: settings.url ?? "https://api.github.com", headers },
      issue,
      comment: z.object({ body: z.string() }),
      commentsPath: "comments",
      editMethod: "PATCH",
      maxBodyCharacters: 65_536,
      closing: { state: "closed", state_reason: "completed" },
      pathOf: (repository) => `/repos/${repository}`,
      inert: (text) => text,
      creating: ({ title, body, assignee, labels }) => ({ title, body, labels, assignees: assignee ? [assignee] : [] }),
      assigning: (user) => ({ assignees: [user] }),
      since: (since) => ({ state: "all", sort: "created", direction: "asc", since }),
    },
    settings,
  );
}
