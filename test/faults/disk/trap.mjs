// How the campaign and the preload speak: through files in a folder beside the home.
import fs from "node:fs";
import { join } from "node:path";

/**
 * A plan is `{ site, when, effect }`. The effect is "fail", "crash", "freeze", "tear" or "fill". The last two
 * first write the fraction `part` of the bytes, and "tear" may follow them with `rubbish`.
 */
export class Trap {
  #at;
  #passed = new Set();

  constructor(home) {
    fs.mkdirSync(`${home}.faults`, { recursive: true });
    this.#at = (name) => join(`${home}.faults`, name);
  }

  set(plan) {
    this.clear();
    fs.writeFileSync(this.#at("draft"), JSON.stringify(plan));
    fs.renameSync(this.#at("draft"), this.#at("plan"));
  }

  clear() {
    for (const name of ["plan", "sprung", "full"]) fs.rmSync(this.#at(name), { force: true });
  }

  get sprung() {
    return fs.existsSync(this.#at("sprung"));
  }

  /** Every checkpoint that this home has signed or accepted, whether or not its write took effect. */
  signed() {
    return this.#lines("signed").map((line) => JSON.parse(line));
  }

  passedSites() {
    return this.#lines("sites");
  }

  noteSigned(sector) {
    fs.appendFileSync(this.#at("signed"), `${JSON.stringify(`${sector.toString().trimEnd()}\n`)}\n`);
  }

  /** Called in the ledger service, on each side of each operation. */
  pass(site, when, write) {
    if (!this.#passed.has(site)) fs.appendFileSync(this.#at("sites"), `${site}\n`);
    this.#passed.add(site);
    if (when === "before" && /^(open|write|mkdir) /.test(site) && fs.existsSync(this.#at("full")))
      throw systemError("ENOSPC", site);
    const plan = fs.existsSync(this.#at("plan")) && JSON.parse(fs.readFileSync(this.#at("plan"), "utf8"));
    if (plan.site !== site || plan.when !== when) return;

    if (plan.part !== undefined) writePart(write, plan);
    if (plan.effect === "fill") fs.writeFileSync(this.#at("full"), "");
    fs.renameSync(this.#at("plan"), this.#at("sprung"));
    if (plan.effect === "freeze") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    if (plan.effect === "crash" || plan.effect === "tear") process.kill(process.pid, "SIGKILL");
    throw systemError(plan.effect === "fill" ? "ENOSPC" : "EIO", site);
  }

  #lines(name) {
    return fs.readFileSync(this.#at(name), { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
  }
}

function writePart({ descriptor, bytes, position }, { part, rubbish }) {
  // The journal pads a write with zeros, and a cut among those would tear nothing.
  const length = bytes.findLastIndex((byte) => byte !== 0) + 1;
  const kept = Math.floor(length * part);
  const torn = Buffer.concat([bytes.subarray(0, kept), Buffer.alloc(rubbish ? length - kept : 0, rubbish)]);
  fs.writeSync(descriptor, torn, 0, torn.length, position);
}

function systemError(code, site) {
  return Object.assign(new Error(`${code}: injected, ${site}`), { code });
}
