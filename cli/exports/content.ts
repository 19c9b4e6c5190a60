import type { Home } from "../../infra/home.js";
import type { ContentLine } from "../../ledger/bundle/lines.js";
import type { Question } from "../../ledger/bundle/statement.js";
import { changeRole } from "../../ledger/commits/change.js";
import type { Evidence } from "../../ledger/evidence.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader, type VaultReader } from "../../ledger/vault/reader.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { counted, plain } from "../output/terminal.js";

const pieceBytes = 1024 * 1024;

/** Reads the content that `export --with-content` asks for, and counts what became of each part. */
export class Discloser {
  readonly counts = { disclosed: 0, erased: 0, missing: 0 };
  readonly #vault: VaultReader;
  readonly #roles: readonly string[] | true;
  readonly #changes: ReadonlySet<string> | undefined;
  readonly #otherRoles = new Set<string>();

  private constructor(vault: VaultReader, roles: readonly string[] | true, changes: ReadonlySet<string> | undefined) {
    this.#changes = changes;
    this.#vault = vault;
    this.#roles = roles;
  }

  /** `roles` is true for every role. For a commit's question, it discloses the changes that are listed, and no other. */
  static async open(
    home: Home,
    evidence: Evidence,
    roles: readonly string[] | true,
    question: Question,
  ): Promise<Discloser> {
    const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
    const changes = question.type === "commit" ? new Set(question.files.flatMap((file) => file.changes)) : undefined;
    if (!vault.locked) return new Discloser(vault, roles, changes);
    throw new LedgerError(
      "vault_locked",
      `the vault is locked. Run "ledger vault unlock", or set ${passphraseVariable}.`,
    );
  }

  *linesOf(entry: Entry): Generator<ContentLine> {
    for (const content of entry.event.content ?? []) {
      const { role = "content", digest = "" } = content;
      const isListed = role === changeRole ? this.#changes?.has(digest) : undefined;
      if (isListed === false) continue;
      if (!isListed && this.#roles !== true && !this.#roles.includes(role)) {
        this.#otherRoles.add(role);
        continue;
      }
      const reading = this.#vault.read(entry, content);
      if (reading.state === "tampered") {
        throw new LedgerError(
          "tampered",
          `the vault's ${role} of entry ${entry.index} does not match the log. Export without it.`,
        );
      }
      if (reading.state !== "present" || reading.bytes.length !== content.bytes) {
        this.counts[reading.state === "erased" ? "erased" : "missing"] += 1;
        continue;
      }
      this.counts.disclosed += 1;
      const salt = reading.salt.toString("base64");
      for (let start = 0; start === 0 || start < reading.bytes.length; start += pieceBytes)
        yield { type: "content", digest, salt, data: reading.bytes.toString("base64", start, start + pieceBytes) };
    }
  }

  summary(): string {
    const { disclosed, erased, missing } = this.counts;
    const withheld = [
      erased > 0 && `${erased} erased`,
      missing > 0 && `${missing} MISSING with no erasure in the log`,
      this.#otherRoles.size > 0 &&
        `other kinds of content, which "--with-content ${[...this.#otherRoles].join(",")}" would add`,
    ].filter(Boolean);
    const held =
      disclosed > 0
        ? `It discloses ${counted(disclosed, "part")} of content, which no later erasure can reach.`
        : "It discloses no content.";
    return plain(withheld.length > 0 ? `${held} Left out: ${withheld.join("; ")}.` : held);
  }
}
