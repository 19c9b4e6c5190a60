import { expect, test } from "vitest";
import { locateHome } from "../../infra/home.js";
import { hookProviders } from "./providers.js";
import { selfTest } from "./self-test.js";

test.for([
  ["codex", "observe", "echo noise", 'printed "noise\\n" where Codex must get nothing'],
  ["cursor", "observe", "true", 'printed nothing where Cursor must get "{\\"permission\\":\\"allow\\"}\\n"'],
  ["cursor", "warn", "echo {}", 'printed "{}\\n" where Cursor must get'],
  ["claude-code", "control", "echo noise", "where Claude Code must get nothing"],
] as const)("the self-test of %s in %s mode fails for the output of `%s`", async ([id, mode, command, message]) => {
  await expect(selfTest(locateHome("/nowhere"), hookProviders[id], mode, command)).rejects.toThrow(message);
});
