import { type Command, Option } from "commander";
import { hookContents, hookModes, hookProviderIds } from "../../ledger/state/installs.js";
import { parseAgent } from "../../proto/ids.js";
import { handler } from "../invocation.js";
import { health, status } from "./hooks-health.js";
import { installHook, removeHook } from "./hooks-install.js";
import { verify } from "./verify.js";

export function register(program: Command): void {
  addHookCommands(program.command("hooks"));
  addHookCommands(program.command("connect", { hidden: true }).command("hooks"));
}

function addHookCommands(hooks: Command): void {
  const provider = (): Option => new Option("--provider <provider>", "the coding agent").choices(hookProviderIds);
  const user = "the hook that serves every project, not this project's";
  const managed = "the hook in the administrator's settings, which no user setting or flag turns off (Claude Code)";
  const dryRun = "show the changes to your files, and make none";
  hooks.description("record or control the tool calls of one coding agent");
  hooks
    .command("install")
    .description("install the hook in this project, or change it")
    .addOption(provider().makeOptionMandatory())
    .option("--agent <agent>", "whose calls they are (default: the provider's name)", parseAgent)
    .addOption(
      new Option(
        "--mode <mode>",
        "observe only records, warn also notes what the sealed policy would stop, and control enforces it (default: observe)",
      ).choices(hookModes),
    )
    .option("--project <label>", "a label for its events (default: the folder's name)")
    .addOption(
      new Option(
        "--content <content>",
        "details keeps prompts, commands, files, hosts and cost; redacted also inputs and outputs (default: none)",
      ).choices(hookContents),
    )
    .option("--user", user)
    .option("--managed", managed)
    .option("--dry-run", dryRun)
    .action(handler(installHook));
  hooks
    .command("status")
    .description("show which hooks are installed here")
    .addOption(provider())
    .option("--user", user)
    .option("--managed", managed)
    .action(handler(status));
  hooks
    .command("health")
    .description("check that a hook is still as it was installed")
    .addOption(provider())
    .option("--user", user)
    .option("--managed", managed)
    .action(handler(health));
  hooks
    .command("remove")
    .description("take the hook out, and restore your settings file")
    .addOption(provider().makeOptionMandatory())
    .option("--user", user)
    .option("--managed", managed)
    .option("--dry-run", dryRun)
    .action(handler(removeHook));
  hooks
    .command("lifecycle")
    .description("check the record of one action")
    .requiredOption("--action <id>", "one action")
    .option("--agent <agent>", "whose action it is")
    .action(handler(verify));
}
