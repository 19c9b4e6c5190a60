import { type Declaration, routes } from "../declaration.js";

/** What holds for every runtime that is wrapped and routed. */
export const base = {
  version: "1.0.0",
  command: [],
  routes: [...routes],
  variables: {},
  terminalVariables: {},
  ownLogin: false,
  events: {
    agent_process_started: "run",
    agent_process_exited: "run",
    stdout: "run",
    stderr: "run",
    llm_request: "route",
    llm_response: "route",
  },
  controls: {},
  blindSpots: {
    unrouted_calls: "A model call that ignores the base URL variables goes straight to its vendor, unseen.",
    side_effects: "Files, processes and connections that the agent touches by itself are not seen.",
    joined_streams: "Where stdout and stderr share a terminal, a pipe or a file, both are recorded as stdout.",
  },
  testedWith: null,
} satisfies Partial<Declaration>;

export const toolsUnseen = {
  tools_unseen: "The gateway sees which tools the model asks for, but not whether they ran or how they ended.",
};
