import { brokerAt, type Connect } from "../../infra/broker/connection.js";
import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";

/** Connections to a home's broker, with the passwords that its keys give. */
export function brokerOf(home: Home, url: string): Connect {
  return brokerAt(url, loadKeyring(home).brokerPassword, loadConfig(home).nats);
}
