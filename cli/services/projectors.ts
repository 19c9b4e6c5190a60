import { brokerAt } from "../../infra/broker/connection.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { startProjectors } from "../../projectors/service.js";
import type { StartService } from "./plan.js";

export const start: StartService = ({ home, config, plan }) =>
  startProjectors(home, config, brokerAt(plan.natsUrl, loadKeyring(home).brokerPassword));
