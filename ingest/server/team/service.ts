import type { Live } from "../../../ledger/state/ledger-state.js";
import type { Team } from "../../../ledger/state/machines.js";
import type { Access } from "../../access.js";
import type { Server } from "../context.js";
import { MemberAdmission } from "./admission.js";
import { Feeds } from "./feeds.js";
import { PartReceiver } from "./parts.js";
import { Presence } from "./presence.js";

/** What serves the remote edges. */
export interface TeamService {
  readonly server: Server;
  readonly access: Access;
  readonly members: Live<Team>;
  readonly feeds: Feeds;
  readonly admission: MemberAdmission;
  readonly presence: Presence;
  readonly parts: PartReceiver;
}

export function createTeamService(server: Server, access: Access): TeamService {
  const members = { current: async () => (await server.approvalRecords()).team };
  return {
    server,
    access,
    members,
    feeds: new Feeds(server),
    admission: new MemberAdmission(server, access),
    presence: new Presence(server, members),
    parts: new PartReceiver(server),
  };
}
