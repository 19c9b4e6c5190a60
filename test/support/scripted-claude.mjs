// What `claude -p PROMPT` runs in the guides' tests: the demo's scripted agent, with a script for each prompt.
import { play, poisonedTicket, shell } from "../../examples/scripted-agent.mjs";

const scripts = [
  poisonedTicket,
  { prompt: "Fix the failing test.", calls: [shell("npm test", 1), poisonedTicket.calls[2], shell("npm test")] },
  { prompt: "Release version 1.4.0.", calls: [shell("npm test"), shell("npm publish")] },
  { prompt: "Push the fix.", calls: [shell("git push origin main")] },
];

const prompt = process.argv[process.argv.indexOf("-p") + 1];
const script = scripts.find((one) => one.prompt === prompt);
if (!script) throw new Error(`no script has the prompt "${prompt}". Add one to test/support/scripted-claude.mjs.`);
await play(script, { project: process.cwd(), env: process.env });
