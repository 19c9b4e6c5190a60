import { loadConfig } from "../../infra/config.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { passphraseVariable, readVaultKey } from "../../ledger/vault/key.js";
import { allFolders, packsIn, scanPack } from "../../ledger/vault/pack.js";
import { privateKeyOf } from "../../ledger/vault/reader.js";
import type { Invocation } from "../invocation.js";
import { aligned } from "../output/rows.js";
import { counted, plain } from "../output/terminal.js";

export async function status({ home, print }: Invocation<unknown>): Promise<void> {
  refuseLinked(home);
  const { capture, keepDays = null, detailsDays } = loadConfig(home).vault;
  const passphrase = readVaultKey(home)?.hasPassphrase ?? false;
  const locked = (await privateKeyOf(home, process.env[passphraseVariable])) === "locked";
  let [parts, bytes, oldest] = [0, 0, Number.POSITIVE_INFINITY];
  for (const { stem } of allFolders(home).flatMap(packsIn)) {
    const pack = scanPack(stem);
    const live = pack?.parts.filter(({ erased }) => !erased) ?? [];
    parts += live.length;
    bytes += pack?.size ?? 0;
    oldest = Math.min(oldest, live[0]?.storedAt ?? oldest);
  }
  const oldestAt = parts > 0 ? new Date(oldest).toISOString() : null;
  const reading = locked ? 'locked: run "ledger vault unlock"' : "unlocked";
  print({ capture, keepDays, detailsDays, passphrase, locked, parts, bytes, oldestAt }, () =>
    aligned([
      ["Folder", plain(home.vault)],
      ["Capture", capture ? "on" : "off"],
      ["Kept", keepDays === null ? "until erased" : `for ${counted(keepDays, "day")}`],
      ["Details", `for ${counted(Math.min(detailsDays, keepDays ?? detailsDays), "day")}`],
      ["Reading", passphrase ? reading : 'open to the home\'s owner; "ledger vault init" sets a passphrase'],
      ["Holds", `${counted(parts, "part")} in ${Math.ceil(bytes / 1024)} KiB${oldestAt ? `, since ${oldestAt}` : ""}`],
    ]),
  );
}
