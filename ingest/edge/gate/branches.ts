// The branches of the remote that a push really changes, by the rules in git-push(1) and git-config(1).
import { spawnSync } from "node:child_process";
import { isKnown, type Push, unknown } from "../shell/step.js";

interface Repository {
  readonly branch: string;
  /** Each setting's values, in the order that git read them. */
  readonly settings: ReadonlyMap<string, readonly string[]>;
}

const gitMillis = 1000;

export class Branches {
  readonly #repositories = new Map<string, Repository>();
  #hasStalled = false;

  /** The branches that a push changes. `unknown` stands for any branch, and tags are left out. */
  changedBy({ folder, remote, refspecs, checkedOut }: Push): string[] {
    const { settings, branch } = this.#repositoryIn(folder);
    const current = checkedOut === "HEAD" ? branch : (checkedOut ?? branch);
    const last = (key: string): string | undefined => settings.get(key)?.at(-1);
    const mode = last("push.default");
    const to =
      remote ?? last(`branch.${current}.pushremote`) ?? last("remote.pushdefault") ?? last(`branch.${current}.remote`);
    const configured = settings.get(`remote.${to ?? "origin"}.push`) ?? [];
    const pushesAll = mode === "matching" || last(`remote.${to ?? "origin"}.mirror`) === "true";
    const usual = configured.length > 0 ? configured : [pushesAll ? unknown : "HEAD"];

    const destinationOf = (refspec: string): string => {
      const [given = "", destination] = refspec.replace(/^\+/, "").split(":");
      if (destination !== undefined) return destination === "" ? unknown : destination;
      const source = given === "HEAD" || given === "@" ? current : shortName(given);
      const mapped = configured
        .map((one) => one.replace(/^\+/, "").split(":"))
        .find(([from = ""]) => shortName(from) === source);
      const upstream = mode === "upstream" || mode === "tracking" ? last(`branch.${source}.merge`) : undefined;
      return mapped?.[1] ?? upstream ?? source;
    };
    return (refspecs.length > 0 ? refspecs : usual)
      .map(destinationOf)
      .filter((name) => !name.startsWith("refs/tags/"))
      .map((name) => (name.includes("*") ? unknown : name === "HEAD" ? current : shortName(name)));
  }

  #repositoryIn(folder: string): Repository {
    const known = this.#repositories.get(folder);
    if (known) return known;
    const branch = this.#git(folder, "symbolic-ref", "--quiet", "HEAD")?.trim();
    const settings = new Map<string, string[]>();
    const listing = this.#git(folder, "config", "--null", "--get-regexp", "^(push|remote|branch)\\.") ?? "";
    for (const [key = "", value = "true"] of listing.split("\0").map((entry) => entry.split("\n")))
      settings.set(key, [...(settings.get(key) ?? []), value]);
    const repository = { branch: branch ? shortName(branch) : unknown, settings };
    this.#repositories.set(folder, repository);
    return repository;
  }

  /**
   * The git commands used here never run a program named in a repository's settings. After one times out, we run no
   * more.
   */
  #git(folder: string, ...args: readonly string[]): string | undefined {
    if (!isKnown(folder) || this.#hasStalled) return undefined;
    const { status, signal, stdout } = spawnSync("git", args, { cwd: folder, encoding: "utf8", timeout: gitMillis });
    this.#hasStalled = signal !== null;
    return status === 0 ? stdout : undefined;
  }
}

const shortName = (name: string): string => name.replace(/^(refs\/)?heads\//, "");
