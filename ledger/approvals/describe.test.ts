import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { locateHome } from "../../infra/home.js";
import { keysFrom, machineSecret } from "../identity.js";
import { ensureKeyring } from "../keys/keyring.js";
import { teamFold } from "../state/machines.js";
import { describeApproval } from "./describe.js";
import { digestPreview } from "./preview.js";
import { objectionTo } from "./voting.js";

const home = locateHome(mkdtempSync(join(tmpdir(), "ledger-test-")));
afterAll(() => rmSync(home.root, { recursive: true }));

const previewOf = (command: string) => ({ cwd: "/", input: JSON.stringify({ command }), command, truncated: false });
const digestKey = keysFrom(machineSecret(ensureKeyring(home), "mac_1")).digestKey("bot");
const approval: any = {
  request: {
    ...{ id: "apr_1", agent: "bot", tool: "Bash", policyDigest: "policy", quorum: 1, people: ["*"], expiresAt: 1e18 },
    previewDigest: digestPreview(digestKey, "Bash", previewOf("npm publish")),
  },
  entry: { machine: "mac_1", recordedAtMicros: 0, event: { content: [{ role: "preview" }] } },
  votes: new Map(),
};

const holding = (command: string) => ({ state: "present", bytes: Buffer.from(JSON.stringify(previewOf(command))) });

test.for([
  [holding("npm publish"), undefined],
  [holding("npm publish --dry-run"), expect.stringContaining("is not that of the call")],
  [{ state: "locked" }, expect.stringContaining("ledger vault unlock")],
  [{ state: "tampered" }, expect.stringContaining("altered")],
] as const)(
  "a call is approved only by one who sees that very call, and can always be rejected (%#)",
  ([reading, why]) => {
    const sources: any = {
      home,
      team: teamFold.initial(),
      policyDigest: "policy",
      showsInput: true,
      vault: { read: () => reading },
    };
    const view = describeApproval(sources, approval);
    expect(objectionTo("approve", { person: "per_lead" }, approval, view)).toEqual(why);
    expect(objectionTo("reject", { person: "per_lead" }, approval, view)).toBeUndefined();
  },
);
