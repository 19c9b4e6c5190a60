import { type Config, checkVendorNames, loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { vendors } from "./list.js";

/** `loadConfig`, which also refuses a misspelt vendor. Its calls would otherwise go to the vendor's public address. */
export function loadCheckedConfig(home: Home): Config {
  const config = loadConfig(home);
  checkVendorNames(
    home,
    config,
    vendors.map(({ name }) => name),
  );
  return config;
}
