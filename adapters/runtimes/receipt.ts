import type { Home } from "../../infra/home.js";
import { bundleLines } from "../../ledger/bundle/write.js";
import type { ReceiptDocument } from "../../ledger/capabilities/document.js";
import { type CapabilityReceipt, receiptFormat, receiptIn, receiptRecord } from "../../ledger/capabilities/receipt.js";
import { plainDigest } from "../../ledger/digests.js";
import { openEvidence } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { sealedEvent } from "../../ledger/state/sealed.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { assess } from "./assess.js";
import type { Adapter } from "./declaration.js";
import { hookFacts } from "./hook-facts.js";
import { type AskSql, lastSeen, newestIndexes } from "./last-seen.js";
import { probeRuntime } from "./probe.js";
import { adapterNamed, loadRegistry } from "./registry.js";
import { declarationDigest, readSelection, type SelectionState } from "./selection.js";
import { variableNames } from "./variables.js";

/** What the command and the route each supply. */
export interface Issuer {
  readonly home: Home;
  readonly issuedBy: CapabilityReceipt["issuedBy"];
  readonly keepsContent: boolean;
  readonly askSql: AskSql;
  /** Logs a record, and gives its index. */
  log(event: Event): Promise<number>;
}

/** Inspects an agent's setup, then signs and logs what holds. With no `adapterId`, it is about the selected adapter. */
export async function issueReceipt(issuer: Issuer, agentId: string, adapterId?: string): Promise<ReceiptDocument> {
  const { home, issuedBy, keepsContent } = issuer;
  const registry = await loadRegistry(home);
  const indexes = await newestIndexes(issuer.askSql, agentId);
  const evidence = openEvidence(home);
  const selected = readSelection(evidence.find, agentId, registry.adapters);
  const selectedId = selected.state === "valid" ? selected.selection.adapter : "generic-cli";
  const adapter = adapterNamed(registry, adapterId ?? selectedId);
  const found = {
    probe: await probeRuntime(adapter.probes, { cwd: process.cwd(), env: process.env }),
    selection: describeSelection(selected, adapter),
    hook: await hookFacts(home, evidence, agentId, adapter),
  };
  const claims: Omit<CapabilityReceipt, "receiptHash"> = {
    format: receiptFormat,
    version: 1,
    agentId,
    adapterId: adapter.id,
    issuedAt: new Date().toISOString(),
    issuedBy,
    declaration: describeDeclaration(adapter),
    ...found,
    ...assess({ ...found, adapter, keepsContent, lastSeen: lastSeen(evidence, indexes, agentId, adapter) }),
  };
  const receipt = { ...claims, receiptHash: plainDigest(canonicalJson(claims)) };
  const { auditor } = loadKeyring(home);
  const index = await issuer.log(sealedEvent(receiptRecord, receipt, auditor));

  const after = openEvidence(home);
  const logged = receiptIn(after.log.entry(index));
  if (!logged) throw new LedgerError("internal", `entry ${index} is not the receipt that was logged.`);
  const bundle = [...bundleLines(after, { type: "capability_receipt", index }, loadKeyring(home), new Date())];
  // The spread keeps the fields in the order above, which reads better than the signed text's.
  return { ...receipt, ...logged, bundle };
}

function describeDeclaration(adapter: Adapter): CapabilityReceipt["declaration"] {
  const { source, version, events, controls, testedWith } = adapter;
  const digest = declarationDigest(adapter);
  return { source, version, digest, variables: variableNames(adapter), events, controls, testedWith };
}

function describeSelection(selected: SelectionState, adapter: Adapter): CapabilityReceipt["selection"] {
  const none = { logIndex: "index" in selected ? selected.index : null, routes: [], model: null, mode: null };
  if (selected.state !== "valid") return { ...none, state: selected.state };
  const { adapter: id, routes, model, mode } = selected.selection;
  return id === adapter.id ? { ...none, state: "valid", routes, model, mode } : { ...none, state: "other_adapter" };
}
