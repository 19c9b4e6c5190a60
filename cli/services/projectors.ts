import { getPriority, setPriority } from "node:os";
import { urlOf } from "../../infra/ports.js";
import { startProjectors } from "../../projectors/service.js";
import { alertsFollower } from "./alerts.js";
import { brokerOf } from "./connect.js";
import type { StartService } from "./plan.js";

export const start: StartService = ({ home, config, plan }) => {
  // When the cores are busy, a receipt comes before a query or a projection.
  setPriority(Math.min(19, getPriority() + 4));
  const alerts = alertsFollower(home, config, urlOf("http", config.host, plan.ports.bridge));
  return startProjectors(home, config, brokerOf(home, plan.natsUrl), alerts);
};
