import { urlOf } from "../../infra/ports.js";
import { lowerPriority } from "../../projectors/priority.js";
import { startProjectors } from "../../projectors/service.js";
import { brokerOf } from "./connect.js";
import type { StartService } from "./plan.js";

export const start: StartService = ({ home, config, plan }) => {
  lowerPriority();
  const bridgeUrl = urlOf("http", config.host, plan.ports.bridge);
  return startProjectors(home, config, brokerOf(home, plan.natsUrl), async (feed, connections) => {
    const { followAlerts } = await import("./alerts.js");
    return followAlerts(home, config, bridgeUrl, feed, connections);
  });
};
