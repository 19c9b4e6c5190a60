// What POSIX promises of a home after a power loss: each file's bytes as of its last fsync, and each
// folder's names as of its last fsync. It is kept on disk, so it outlives a killed writer as the page cache does.
import fs from "node:fs";
import { join, relative } from "node:path";

const folders = ["log", "journal", "index", "keys"];
const sectorBytes = 512;

export class DurableState {
  #home;
  #store;
  #captures = 0;
  /** Fsyncs may finish out of order, and an older one must not undo a newer. */
  #newest = new Map();

  constructor(home) {
    this.#home = home;
    this.#store = `${home}.faults/durable`;
  }

  /** Takes all that is there as durable, unless an earlier process has begun. */
  begin() {
    if (fs.existsSync(join(this.#store, "begun"))) return;
    fs.mkdirSync(this.#store, { recursive: true });
    for (const folder of folders.map((name) => join(this.#home, name)))
      for (const name of ["", ...fs.readdirSync(folder, { recursive: true })]) this.capture(join(folder, name))();
    fs.writeFileSync(join(this.#store, "begun"), "");
  }

  /** Reads a file or a folder as its fsync starts. Call the result once the fsync has finished. */
  capture(path) {
    const isFolder = fs.statSync(path).isDirectory();
    const record = isFolder ? this.#namesRecord(path) : join(this.#store, `bytes-${this.#pin(path)}`);
    const content = isFolder ? JSON.stringify(this.#names(path)) : fs.readFileSync(path);
    const turn = ++this.#captures;
    return () => {
      if (turn < this.#newest.get(record)) return;
      this.#newest.set(record, turn);
      fs.writeFileSync(`${record}.draft`, content);
      fs.renameSync(`${record}.draft`, record);
    };
  }

  /** Rewrites a stopped home. `survives()` decides for each name and each sector that was not fsynced. */
  losePower(survives) {
    for (const folder of folders.map((name) => join(this.#home, name))) {
      const remains = this.#remains(folder, survives);
      fs.rmSync(folder, { recursive: true });
      for (const [path, bytes] of remains) {
        if (bytes) fs.writeFileSync(path, bytes, { mode: 0o600 });
        else fs.mkdirSync(path, { mode: 0o700 });
      }
    }
    fs.rmSync(this.#store, { recursive: true });
  }

  #remains(folder, survives) {
    const synced = JSON.parse(readOr(this.#namesRecord(folder), "{}"));
    const current = fs.existsSync(folder) ? this.#names(folder) : {};
    const inside = Object.keys({ ...synced, ...current }).flatMap((name) => {
      const inode = synced[name] !== current[name] && survives() ? current[name] : synced[name];
      if (inode === "folder") return this.#remains(join(folder, name), survives);
      return inode ? [[join(folder, name), this.#bytes(inode, survives)]] : [];
    });
    return [[folder], ...inside];
  }

  #bytes(inode, survives) {
    const synced = readOr(join(this.#store, `bytes-${inode}`), Buffer.alloc(0));
    const current = fs.readFileSync(join(this.#store, `file-${inode}`));
    if (synced.equals(current)) return synced;
    const bytes = Buffer.alloc(survives() ? current.length : synced.length);
    synced.copy(bytes);
    for (let at = 0; at < Math.min(bytes.length, current.length); at += sectorBytes)
      if (survives()) current.copy(bytes, at, at, at + sectorBytes);
    return bytes;
  }

  #names(folder) {
    const named = fs.readdirSync(folder, { withFileTypes: true }).map((entry) => {
      return [entry.name, entry.isDirectory() ? "folder" : this.#pin(join(folder, entry.name))];
    });
    return Object.fromEntries(named);
  }

  /** A link keeps a removed file's bytes, and keeps its inode number from going to another file. */
  #pin(path) {
    const inode = String(fs.statSync(path, { bigint: true }).ino);
    const link = join(this.#store, `file-${inode}`);
    if (!fs.existsSync(link)) fs.linkSync(path, link);
    return inode;
  }

  #namesRecord(folder) {
    return join(this.#store, `names-${encodeURIComponent(relative(this.#home, folder))}`);
  }
}

function readOr(path, absent) {
  return fs.existsSync(path) ? fs.readFileSync(path) : absent;
}
