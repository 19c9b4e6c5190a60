// Asks git about a working tree that an agent controls. Nothing is written, and no program of the repository's is run.
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createOnce } from "../../../infra/files.js";
import { itemsIn, runGit, textOfName } from "../../../ledger/commits/git.js";
import { endOf, gitFolderOf } from "../details/repository.js";
import { changeLimits } from "./limits.js";

export type HashName = "sha1" | "sha256";

/** The settings that say how to compare files. None of them names a program. */
const settingNames = /^(core\.(excludesfile|filemode|ignorecase|precomposeunicode)|extensions\.objectformat)$/;
/** A configuration may include a pipe that never ends. */
const configuredMillis = 3000;

export class RepositoryReader {
  readonly root: string;
  readonly gitFolder: string;
  /** Where a linked worktree's objects and refs are. */
  readonly commonFolder: string;
  readonly #scratch: string;
  #settings = new Map<string, string>();

  private constructor(root: string, scratch: string) {
    this.root = root;
    this.gitFolder = gitFolderOf(root);
    this.commonFolder = resolve(this.gitFolder, endOf(join(this.gitFolder, "commondir")).trim());
    this.#scratch = scratch;
  }

  /** `scratch` is a folder of the ledger's. It gets an empty repository, and nothing of the project. */
  static async open(root: string, scratch: string): Promise<RepositoryReader> {
    const reader = new RepositoryReader(root, scratch);
    // If the configuration is broken, we go on with the default settings, so that the agent cannot hide files that way.
    const listed = await reader.askHistory(["config", "-z", "--get-regexp", settingNames.source]).catch(() => "");
    for (const [name = "", value = "true"] of itemsIn(listed).map((item) => textOfName(item).split("\n")))
      reader.#settings.set(name, value);
    return reader;
  }

  get hashName(): HashName {
    return this.#settings.get("extensions.objectformat") === "sha256" ? "sha256" : "sha1";
  }

  get trustsModes(): boolean {
    return !/^(false|no|off|0)$/i.test(this.#settings.get("core.filemode") ?? "");
  }

  /** For a command that looks at working files. It gets the repository's index and objects, and our configuration. */
  askFiles(args: readonly string[]): Promise<string> {
    const settings = [...this.#settings].flatMap(([name, value]) =>
      name.startsWith("core.") ? ["-c", `${name}=${value}`] : [],
    );
    const env = {
      ...this.#environment(),
      GIT_COMMON_DIR: this.#emptyRepository(),
      GIT_OBJECT_DIRECTORY: join(this.commonFolder, "objects"),
      GIT_WORK_TREE: this.root,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      // Before 2.32 git knows no GIT_CONFIG_GLOBAL, and would look in these.
      HOME: this.#scratch,
      XDG_CONFIG_HOME: this.#scratch,
    };
    const excludes = ["-c", `core.excludesfile=${this.#excludesFile()}`];
    const { scanMillis: timeoutMillis, listingBytes: maxBytes } = changeLimits;
    return runGit([...settings, ...excludes, ...args], { cwd: this.root, env, timeoutMillis, maxBytes });
  }

  /** For a command that reads only settings, refs and objects. */
  askHistory(args: readonly string[], input?: Uint8Array): Promise<string> {
    const limits = { timeoutMillis: configuredMillis, maxBytes: changeLimits.listingBytes };
    return runGit(args, { cwd: this.root, env: this.#environment(), input, ...limits });
  }

  /** The options of `ls-files` that leave out what the user's own git would ignore. */
  excludeOptions(): string[] {
    const own = join(this.commonFolder, "info/exclude");
    return ["--exclude-standard", ...(endOf(own) ? [`--exclude-from=${own}`] : [])];
  }

  #excludesFile(): string {
    const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
    const path = resolve(this.root, this.#settings.get("core.excludesfile")?.replace(/^~(?=\/)/, homedir) ?? usual);
    return endOf(path) ? path : "/dev/null";
  }

  #environment(): NodeJS.ProcessEnv {
    const { PATH, XDG_CONFIG_HOME } = process.env;
    return { PATH, XDG_CONFIG_HOME, HOME: homedir(), GIT_DIR: this.gitFolder };
  }

  #emptyRepository(): string {
    const { hashName } = this;
    const folder = join(this.#scratch, hashName);
    if (existsSync(join(folder, "config"))) return folder;
    mkdirSync(join(folder, "refs"), { recursive: true, mode: 0o700 });
    const format = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
    createOnce(join(folder, "config"), hashName === "sha256" ? format : "");
    return folder;
  }
}
