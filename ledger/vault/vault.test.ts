import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { locateHome } from "../../infra/home.js";
import { portable } from "../proofs/portable.js";
import { contentHolds } from "./digest.js";
import { erase, previewErasure } from "./erase.js";
import { ensureVaultKey } from "./key.js";
import { privateKeyOf, VaultReader } from "./reader.js";
import { redact } from "./redact.js";
import { assemble, SharedChunks } from "./sharing.js";
import { VaultWriter } from "./writer.js";

function scratchVault(maxBytes = 1e8) {
  const home = locateHome(fs.mkdtempSync(join(tmpdir(), "vault-test-")));
  onTestFinished(() => fs.rmSync(home.root, { recursive: true }));
  const writer = new VaultWriter(home, maxBytes);
  const erasures: any[] = [];
  const entryOf = (event: object): any => ({ event, recordedAtMicros: Date.now() * 1000 });
  const packs = () =>
    fs
      .readdirSync(home.vault, { recursive: true, encoding: "utf8" })
      .filter((name) => /\.(open|pack)$/.test(name))
      .map((name) => join(home.vault, name));
  return {
    home,
    writer,
    erasures,
    packs,
    entryOf,
    diskBytes: () => packs().reduce((total, path) => total + fs.statSync(path).size, 0),
    store(actionId: string, data: string | Buffer, sessionId = "s") {
      const content = writer.store({ actionId, sessionId }, "request", data, { share: true });
      return { entry: entryOf({ actionId, sessionId }), content };
    },
    read: async ({ entry, content }: any, passphrase?: string): Promise<any> =>
      new VaultReader(home, erasures, await privateKeyOf(home, passphrase)).read(entry, content),
    erase: (selector: any, cause: any = "request") =>
      erase(home, selector, cause, async (event) => erasures.push(JSON.parse(event.record?.body ?? ""))),
  };
}

const conversation = (...said: string[]) =>
  JSON.stringify({ model: "m", messages: said.map((content) => ({ role: "user", content })) });

test("content comes back redacted, checks in portable code, and is not readable on disk", async () => {
  const vault = scratchVault();
  const stored = vault.store("a", "a canary, password=hunter22");
  const { state, bytes, salt } = await vault.read(stored);
  expect([state, bytes.toString()]).toEqual(["present", "a canary, password=[REDACTED]"]);
  expect(contentHolds(portable, stored.content, salt, bytes)).toBe(true);
  expect(contentHolds(portable, stored.content, Buffer.concat([salt, bytes.subarray(0, 1)]), bytes.subarray(1))).toBe(
    false,
  );
  expect(fs.readFileSync(vault.packs()[0] ?? "").includes("canary")).toBe(false);
  expect(vault.store("b", "a canary, password=hunter22").content.digest).not.toBe(stored.content.digest);
});

test("a changed part is tampered, and a deleted one is missing rather than erased", async () => {
  const vault = scratchVault();
  const stored = vault.store("a", "some words");
  const [path = ""] = vault.packs();
  const bytes = fs.readFileSync(path);
  bytes.writeUInt8(bytes.readUInt8(bytes.length - 1) ^ 1, bytes.length - 1);
  fs.writeFileSync(path, bytes);
  expect(await vault.read(stored)).toEqual({ state: "tampered" });
  fs.rmSync(path);
  expect(await vault.read(stored)).toEqual({ state: "missing" });
});

test("with a passphrase, capture and erasure go on while only reading is locked", async () => {
  const vault = scratchVault();
  ensureVaultKey(vault.home, "open sesame");
  const stored = vault.store("a", "some words");
  expect(await vault.read(stored)).toEqual({ state: "locked" });
  await expect(vault.read(stored, "wrong")).rejects.toMatchObject({ code: "vault_locked" });
  expect((await vault.read(stored, "open sesame")).bytes.toString()).toBe("some words");
  await vault.erase({ actionId: "a" });
  expect(await vault.read(stored)).toEqual({ state: "erased" });
});

test.for([
  ["messages", (said: string[]) => conversation(...said.flatMap((text) => [text, "continue"]))],
  ["one growing prompt", (said: string[]) => conversation(said.join("\n"))],
] as const)("a conversation of %s that is sent again each turn costs linear disk", async ([, render]) => {
  const vault = scratchVault();
  const said: string[] = [];
  const after = (turns: number) => {
    let last: any;
    while (said.length < turns) last = vault.store(`a${said.push(randomBytes(600).toString("hex"))}`, render(said));
    return { last, bytes: vault.diskBytes() };
  };
  const [half, whole] = [after(150), after(300)];
  expect(whole.bytes / half.bytes).toBeLessThan(2.6);
  expect((await vault.read(whole.last)).bytes.toString()).toBe(render(said));
});

test("any sequence of parts is put together as it was given", () => {
  const said = fc.constantFrom(
    "yes",
    "a longer message, said again",
    "x".repeat(300),
    randomBytes(9000).toString("hex"),
  );
  fc.assert(
    fc.property(fc.array(fc.array(said, { maxLength: 8 }), { maxLength: 8 }), (turns) => {
      const shared = new SharedChunks();
      const bodies = turns.map((turn) => Buffer.from(conversation(...turn)));
      const recipes: any[] = bodies.map((body, part) => {
        const recipe = shared.begin(part);
        const stretches = [body.subarray(0, 10_000), body.subarray(10_000)];
        return { fresh: Buffer.concat(stretches.map(recipe.add)), ...recipe.end() };
      });
      for (const [part, body] of bodies.entries())
        expect(assemble(part, (one) => recipes[one]).equals(body)).toBe(true);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("large content is redacted across its stretches, shared with the turn before, and cut at the limit", async () => {
  const vault = scratchVault(3e6);
  const store = async (actionId: string, text: string, pieces?: RegExp) => {
    const owner = { actionId, sessionId: "s" };
    const content = await vault.writer.storeLarge(owner, "request", () => Readable.from([Buffer.from(text)]), {
      share: true,
      pieces,
    });
    const { bytes } = await vault.read({ entry: vault.entryOf(owner), content });
    expect(redact(text, [], pieces).subarray(0, 3e6).equals(bytes)).toBe(true);
    return { ...content, text: `${Buffer.from(bytes)}` };
  };
  // The key lies across the end of the first stretch.
  const first = `${randomBytes(2 ** 19 - 8).toString("hex")} sk-${"made-up".repeat(6)} ${randomBytes(5e5).toString("hex")}`;
  expect((await store("first", first)).text).toContain(" [REDACTED] ");
  const before = vault.diskBytes();
  expect(await store("second", `${first} and more`)).toMatchObject({ truncated: undefined });
  expect(vault.diskBytes() - before).toBeLessThan(before / 20);
  const spelled = [..."password=hunter22"].map((letter) => `<${letter}>${" ".repeat(9000)}`).join("");
  const cut = await store("third", `${" ".repeat(950_000)}${spelled}${" ".repeat(2e6)}`, /(?<=<)./g);
  expect(cut).toMatchObject({ bytes: 3e6, truncated: true });
  expect(cut.text.match(/<\[REDACTED\]>/g)).toHaveLength(8);
});

test("erasing an action takes the requests that repeat it, names them, and spares the rest", async () => {
  const vault = scratchVault();
  const first = vault.store("first", conversation("canary"));
  const second = vault.store("second", conversation("canary", "more"));
  const unrelated = vault.store("unrelated", conversation("another topic"));
  const elsewhere = vault.store("elsewhere", conversation("canary"), "other session");
  const outcome = { parts: 2, actions: 1, touched: ["second"] };
  expect(previewErasure(vault.home, { actionId: "first" })).toEqual(outcome);
  expect(await vault.erase({ actionId: "first" })).toEqual(outcome);

  const later = vault.store("later", conversation("canary", "more", "again"));
  const readings = await Promise.all([first, second, unrelated, elsewhere, later].map((one) => vault.read(one)));
  expect(readings.map(({ state }) => state)).toEqual(["erased", "erased", "present", "present", "present"]);
});

test("an erasure overwrites the bytes, and takes nothing unless it was logged", async () => {
  const vault = scratchVault();
  const stored = vault.store("a", randomBytes(5000));
  vault.store("b", "stays");
  const sealed = fs.readFileSync(vault.packs()[0] ?? "").subarray(1000, 1032);
  const refuse = () => Promise.reject(new Error("no receipt"));
  await expect(erase(vault.home, { actionId: "a" }, "request", refuse)).rejects.toThrow("no receipt");
  expect((await vault.read(stored)).state).toBe("present");
  await vault.erase({ actionId: "a" });
  expect(fs.readFileSync(vault.packs()[0] ?? "").includes(sealed)).toBe(false);
  await vault.erase({ sessionId: "s" });
  expect(vault.packs()).toEqual([]);
});

test("retention keeps an old request until the newer ones that repeat it expire too", async () => {
  const vault = scratchVault();
  const now = Date.now();
  const clock = vi.spyOn(Date, "now").mockReturnValue(now - 3_600_000);
  const [old, repeated] = [vault.store("old", "alone"), vault.store("repeated", conversation("hello"))];
  clock.mockRestore();
  const recent = vault.store("recent", conversation("hello", "again"));
  expect(await vault.erase({ before: now - 1000 }, "retention")).toEqual({ parts: 1, actions: 1, touched: [] });
  const readings = await Promise.all([old, repeated, recent].map((one) => vault.read(one)));
  expect(readings.map(({ state }) => state)).toEqual(["erased", "present", "present"]);
});

test("a torn write loses only its own part", async () => {
  const vault = scratchVault();
  const [whole, torn] = [vault.store("a", "first"), vault.store("b", "second")];
  const [path = ""] = vault.packs();
  fs.truncateSync(path, fs.statSync(path).size - 5);
  expect([(await vault.read(whole)).state, (await vault.read(torn)).state]).toEqual(["present", "missing"]);
});

test("a stream is stored in pieces, and says once that it passed the limit", async () => {
  const vault = scratchVault(30);
  const owner = { actionId: "run" };
  const stream = vault.writer.stream(owner, "stdout", ["Zq81LmX0pTr5Vw3N"]);
  const pieces = ["one\nZq81LmX0", "pTr5Vw3N two\n", `${"long ".repeat(9)}\n`, "more\n"].map((text) => {
    stream.write(Buffer.from(text));
    return stream.take();
  });
  expect([pieces[3], stream.end()]).toEqual([undefined, undefined]);
  const read = pieces.slice(0, 3).map((content) => vault.read({ entry: vault.entryOf(owner), content }));
  expect((await Promise.all(read)).map(({ bytes }) => String(bytes))).toEqual([
    "one\n",
    "[REDACTED] two\n",
    "long long l",
  ]);
  expect(pieces.slice(0, 3).map((content) => content?.truncated)).toEqual([undefined, undefined, true]);
});
