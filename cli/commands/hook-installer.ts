import type { Choices, Installer } from "../../adapters/hooks/install.js";
import type { Home } from "../../infra/home.js";
import { identityOf } from "../../ledger/identity.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { native } from "../../ledger/keys/native.js";
import { makeVerifier, type Signer } from "../../ledger/proofs/note.js";
import { readMembership } from "../../ledger/team/membership.js";
import { usage } from "../invocation.js";
import { ledgerProgram } from "../program.js";
import { keepRecord } from "../services/control.js";

/** A home with no log has no auditor key. Its records go with a blank signature, and the ledger seals them. */
const blank: Signer = { verifier: makeVerifier(native, "draft", new Uint8Array(32)), sign: () => new Uint8Array(64) };

export function installerFor(home: Home): Installer {
  const auditor = readMembership(home) ? blank : loadKeyring(home).auditor;
  return { identity: identityOf(home), auditor, log: (event) => keepRecord(home, event), program: ledgerProgram };
}

/** A linked home speaks for one agent, keeps no content, and gates only if its lease allows that. */
export function withinLink<Given extends Choices>(home: Home, choices: Given): Given {
  const link = readMembership(home);
  if (link?.version !== 1) return choices;
  const { mode = "observe", content = "none", agent = link.agent } = choices;
  if (content !== "none" || agent !== link.agent)
    throw usage(
      `a linked home keeps no content, and speaks for ${link.agent} alone. Leave out --content and --agent, or use "ledger join".`,
    );
  if (mode !== "observe" && !link.scopes?.includes("hook:control"))
    throw usage(
      'this link\'s lease only observes. Run "ledger link" again with a lease that has the scope hook:control.',
    );
  return { ...choices, agent, content };
}
