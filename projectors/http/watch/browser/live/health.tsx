import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { Machines } from "../shared/machines.js";
import { Empty } from "../shared/marks.js";
import { QueryCard } from "./query-card.js";
import { gapRemedy, hookRemedy, receiptRemedy, refusalRemedy, securityRemedy } from "./remedies.js";

/** What the ledger can and cannot see. */
export function Health(): VNode {
  const machine = useContext(Machines).length > 0 ? "machine_id," : "";
  return (
    <>
      <QueryCard
        title="Hooks"
        about='An edited settings file shows here once "ledger hooks health" has seen it'
        query={`
          SELECT state, ${machine} agent, provider, scope, project, mode, reasons, last_event_at FROM hook_health
          WHERE state <> 'not_installed' ORDER BY state = 'fail_closed' DESC, last_event_at DESC LIMIT 100`}
        remedyOf={hookRemedy}
      >
        <Empty title="No hook is installed" command="ledger setup">
          A hook records each tool call of a coding agent, such as Claude Code.
        </Empty>
      </QueryCard>
      <QueryCard
        title="Coverage gaps"
        about="The model asked for these calls, and an installed hook never saw them"
        query={`
          SELECT time AS asked_at, agent, name AS tool, call_id, coalesce(action_id, llm_action_id) AS action_id, session_id
          FROM tool_coverage WHERE gap ORDER BY time DESC LIMIT 50`}
        remedyOf={gapRemedy}
      >
        <Empty title="No gap is known">
          A gap shows where the gateway or the client's own transcript has a call that the hook lacks.
        </Empty>
      </QueryCard>
      <QueryCard
        title="Capability receipts"
        about="The newest for each agent and adapter"
        query={`
          SELECT status, agent, adapter, reasons, known_loss, recorded_at AS issued_at FROM capability_receipts
          QUALIFY log_index = max(log_index) OVER (PARTITION BY agent, adapter) ORDER BY log_index DESC LIMIT 100`}
        remedyOf={receiptRemedy}
      >
        <Empty title="No receipt is issued" command="ledger adapters capabilities --help">
          A receipt is a signed account of what is, and is not, recorded for one agent.
        </Empty>
      </QueryCard>
      <QueryCard
        title="Security events"
        about="The newest 20"
        query={`
            SELECT recorded_at, agent, type, name, action_id FROM security_events ANTI JOIN rejections USING (log_index)
            ORDER BY log_index DESC LIMIT 20`}
        remedyOf={securityRemedy}
      >
        <Empty title="None">Leaked canaries, drills and changed MCP tools appear here.</Empty>
      </QueryCard>
      <QueryCard
        title="Refused events"
        about="The newest 20"
        query="SELECT recorded_at, agent, code, detail, action_id FROM rejections ORDER BY log_index DESC LIMIT 20"
        remedyOf={refusalRemedy}
      >
        <Empty title="None">An event that a known producer sent and the ledger refused appears here.</Empty>
      </QueryCard>
    </>
  );
}
