import { expect, test } from "vitest";
import { turnsHooksOff } from "./config.js";

test.for([
  "[features]\nhooks = false",
  "\uFEFF[ features ] # mine\r\n\tother=true\r\n\tcodex_hooks=false # for now\r\n",
  `model = "a#b"\n["features"]\n'hooks' = false`,
  "features . hooks = false",
  "features = { other = true, hooks = false }",
  "features = {\n  hooks = false,\n}",
])("hooks are off in %j", (toml) => expect(turnsHooksOff(toml)).toBe(true));

test.for([
  "",
  "[features]\nhooks = true\n# hooks = false",
  "[features]\nplugin_hooks = false",
  "[features]\n[mcp_servers.docs]\nhooks = false",
  'developer_instructions = """\n[features]\nhooks = false\n"""',
])("hooks are on in %j", (toml) => expect(turnsHooksOff(toml)).toBe(false));
