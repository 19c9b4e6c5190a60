import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import type { KeyChain } from "../proofs/key-chain.js";
import { storedState } from "../state/stored.js";
import { loadChain } from "./public-keys.js";

/** The keys of a home's own log, or those that follow from the key that its invitation pinned. */
export function trustedChain(home: Home): KeyChain {
  return (existsSync(home.link) && storedState(home).chain) || loadChain(home);
}
