import type { Home } from "../../infra/home.js";
import { flushEdge } from "../services/control.js";

/** Lets a running edge deliver what it holds and learn of a new key, so that a reading has all that happened here. */
export async function settle(home: Home): Promise<void> {
  await flushEdge(home, 0).catch(() => {});
}
