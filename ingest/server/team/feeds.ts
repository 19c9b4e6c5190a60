// A feed is the records that a member needs, such as the policy and its leases. Feeds are kept in memory and served
// with proofs.
import { setTimeout as sleep } from "node:timers/promises";
import { loadKeyring } from "../../../ledger/keys/keyring.js";
import { peekCheckpoint } from "../../../ledger/proofs/checkpoint.js";
import { keyAt } from "../../../ledger/proofs/key-chain.js";
import type { Signer } from "../../../ledger/proofs/note.js";
import { approvalRecord } from "../../../ledger/state/approvals.js";
import { healthRecord, installRecord } from "../../../ledger/state/installs.js";
import { leaseRecord } from "../../../ledger/state/leases.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { teamType } from "../../../ledger/state/machines.js";
import { parsedIn } from "../../../ledger/state/record.js";
import { sealedIn } from "../../../ledger/state/sealed.js";
import { chained, type FeedAnswer, formatDigest, ownTypes, sharedTypes, signFeed } from "../../../ledger/team/feed.js";
import { memberId } from "../../../ledger/team/membership.js";
import { ensureVaultKey, passphraseVariable } from "../../../ledger/vault/key.js";
import { requestProofs } from "../../../ledger/writer/proof-service.js";
import { toBase64 } from "../../../proto/base64.js";
import type { Entry } from "../../../proto/entry.js";
import type { FeedRequest } from "../../team-protocol.js";
import type { Server } from "../context.js";
import { issuerOf, type Member } from "./members.js";

interface Feed {
  readonly records: Pick<Entry, "index" | "bytes">[];
  digest: string;
}

const everyone = "*";

export class Feeds {
  readonly #server: Server;
  readonly #feeds = new Map<string, Feed>();
  /** The member that each lease, linked install and approval belongs to, by its id. */
  readonly #owners = new Map<string, string>();
  readonly #waiting = new Map<string, Set<AbortController>>();
  readonly #live: Live<undefined>;
  #signer: { log: Signer; rotations: number } | undefined;
  #rotations = 0;
  #vaultKey: string | undefined;

  constructor(server: Server) {
    this.#server = server;
    this.#live = server.records.follow({
      types: [...sharedTypes, ...ownTypes, teamType],
      initial: () => undefined,
      evolve: (_, entry) => void this.#add(entry),
    });
  }

  async answer(member: Member, { nonce, since, after }: FeedRequest): Promise<FeedAnswer> {
    const { connection, records: live, home } = this.#server;
    await this.#live.current();
    const [shared, own] = [this.#feedOf(everyone), this.#feedOf(member.id)];
    const countOf = (): number => shared.records.length + own.records.length;
    // The statement is about one tree. If a record arrives while its proofs are made, they are made again.
    for (;;) {
      const count = countOf();
      const fresh = [shared, own]
        .flatMap(({ records }) => records.slice(records.findLastIndex(({ index }) => index <= after) + 1))
        .sort((left, right) => left.index - right.index);
      const indexes = fresh.map(({ index }) => index);
      const { checkpoint, consistency, inclusions, newestRecord } = await requestProofs(connection, since, indexes);
      await live.reach(newestRecord);
      if (countOf() !== count) continue;

      const { size, root } = peekCheckpoint(checkpoint);
      if (member.machine) this.#vaultKey ??= toBase64(ensureVaultKey(home, process.env[passphraseVariable]).publicKey);
      const digest = formatDigest({ shared: shared.digest, own: own.digest });
      const claim = { nonce, member: member.id, size, root: toBase64(root), count, digest };
      const statement = signFeed({ ...claim, vaultKey: member.machine && this.#vaultKey }, this.#signerAt(size));
      const records = fresh.map(({ index, bytes }, place) => ({
        index,
        entry: toBase64(bytes),
        proof: inclusions[place] ?? [],
      }));
      return { checkpoint, consistency, records, statement };
    }
  }

  /** Resolves once the member's feed has a record past `after`, the time is up, or `ended` is aborted. */
  async news(member: Member, after: number, millis: number, ended: AbortController): Promise<void> {
    await this.#live.current();
    const newest = [everyone, member.id].map((id) => this.#feedOf(id).records.at(-1)?.index ?? -1);
    if (Math.max(...newest) > after) return;
    const waiting = this.#waiting.get(member.id) ?? new Set();
    this.#waiting.set(member.id, waiting.add(ended));
    await sleep(millis, undefined, { signal: ended.signal }).catch(() => {});
    waiting.delete(ended);
    if (waiting.size === 0 && this.#waiting.get(member.id) === waiting) this.#waiting.delete(member.id);
  }

  #add(entry: Entry): void {
    const { type = "", body = "" } = entry.event.record ?? {};
    if (type === "rotation") this.#rotations += 1;
    // A machine that has been revoked must hear of it at once.
    const isOffboarding = type === teamType && body.includes('"change":"offboarded"');
    const owner = sharedTypes.includes(type) ? everyone : this.#ownerOf(entry);
    if (owner) {
      const feed = this.#feedOf(owner);
      feed.records.push({ index: entry.index, bytes: entry.bytes });
      feed.digest = chained(feed.digest, entry);
    }
    const woken = owner === everyone || isOffboarding ? this.#waiting.values() : [this.#waiting.get(owner ?? "") ?? []];
    for (const waiting of woken) for (const one of waiting) one.abort();
  }

  #ownerOf(entry: Entry): string | undefined {
    const owners = this.#owners;
    const given = (id: string, owner: string | undefined): string | undefined =>
      owner ? owners.set(id, owner).get(id) : undefined;
    const lease = parsedIn(entry, "lease", leaseRecord);
    if (lease?.change === "issued") return given(lease.lease.id, issuerOf({ ...lease.lease, machine: entry.machine }));
    const install = sealedIn(entry, "hook_install", installRecord);
    if (install && entry.machine) return entry.machine;
    if (install?.change === "installed") return given(install.id, owners.get(install.leaseId));
    const approval = parsedIn(entry, "approval", approvalRecord);
    if (approval?.change === "requested")
      return given(
        approval.request.id,
        entry.machine ?? (entry.leaseId && memberId({ agent: approval.request.agent })),
      );
    return owners.get(
      (lease ?? install ?? approval)?.id ?? parsedIn(entry, "hook_health", healthRecord)?.leaseId ?? "",
    );
  }

  #feedOf(id: string): Feed {
    const feed = this.#feeds.get(id) ?? { records: [], digest: "" };
    this.#feeds.set(id, feed);
    return feed;
  }

  /** A rotation replaces the key in the home while this process runs. */
  #signerAt(size: number): Signer {
    if (this.#signer?.rotations === this.#rotations) return this.#signer.log;
    const { log, retiring, chain } = loadKeyring(this.#server.home);
    const wanted = keyAt(chain, size).text;
    if (log.verifier.text === wanted) this.#signer = { log, rotations: this.#rotations };
    return retiring.find(({ verifier }) => verifier.text === wanted) ?? log;
  }
}
