import { startProjectors } from "../../projectors/service.js";
import { brokerOf } from "./connect.js";
import type { StartService } from "./plan.js";

export const start: StartService = ({ home, config, plan }) =>
  startProjectors(home, config, brokerOf(home, plan.natsUrl));
