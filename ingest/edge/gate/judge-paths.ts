// What the files that a step touches mean under a policy.
import type { ActionClass } from "../../../proto/event.js";
import { freshName, isKnown, type Step } from "../shell/step.js";
import { denial, type Finding, pathDenials } from "./findings.js";
import type { Places, Target } from "./places.js";
import type { Policy } from "./policy.js";

export interface JudgedPaths {
  readonly targets: readonly Target[];
  /** The files whose contents it shows or passes on. */
  readonly shown: readonly Target[];
  /**
   * The step's class, adjusted for what is really on the disk. Deleting only disposable files lowers it, for example.
   */
  readonly actionClass: ActionClass;
  readonly findings: readonly Finding[];
}

export function judgePaths({ allow, paths }: Policy, step: Step, places: Places): JudgedPaths {
  const targets = step.accesses.flatMap((access) => places.targets(access));
  const distant = (step.distant ?? []).flatMap((access) => places.targets(access));
  const reads = targets.filter(({ mode }) => mode === "read");
  const changes = targets.filter(({ mode }) => mode !== "read");
  const actionClass = classOf(step, [...targets, ...distant], paths.disposable, places);
  const firstTouched = (patterns: readonly string[], some: readonly Target[]): string | undefined => {
    const target = some.find((one) => places.touches(patterns, one));
    return target && places.touched(patterns, target);
  };

  // An unclassified program may do anything to a file that it is given. The shell only reads what it sources.
  const isUnknown = actionClass === "unclassified" && !["tool", "source", "."].includes(step.name);
  const mayChange = isUnknown ? [...changes, ...reads.map((target) => ({ ...target, deep: false }))] : changes;
  const guarded = firstTouched(paths.protected, [...mayChange, ...(step.administers ? [places.ledgerHome()] : [])]);
  // A copy under another secret name, such as .env.backup, is as secret as the first.
  const staysSecret =
    ["cp", "mv"].includes(step.name) &&
    changes.length > 0 &&
    changes.every((target) => places.isInProject(target) && places.touches(paths.secret, { ...target, deep: false })) &&
    reads.every((target) => places.isInProject(target));
  const shown = staysSecret
    ? []
    : [...reads, ...distant].filter(({ mode, contentless }) => mode === "read" && !contentless);
  const secret = firstTouched(paths.secret, shown);
  const isInTemporary = ({ written }: Target): boolean => written[0] === "tmp" && written[1] === freshName;
  const findings = [
    changes.some(({ path }) => !isKnown(path)) && denial("target_undetermined"),
    guarded !== undefined && pathDenials.protected(guarded),
    secret !== undefined && pathDenials.secret(secret),
    reads.some((target) => !places.within(allow.read, target)) && pathDenials.outside("read"),
    changes.some((target) => !isInTemporary(target) && !places.within(allow.write, target)) &&
      pathDenials.outside("write"),
  ];
  return { targets, shown, actionClass, findings: findings.filter((finding) => finding !== false) };
}

function classOf(step: Step, targets: readonly Target[], disposable: readonly string[], places: Places): ActionClass {
  const { disk } = places;
  if (step.discards !== undefined && isKnown(step.discards) && disk.kindOf(step.discards) !== "absent")
    return "write_high";
  const deleted = targets.filter(({ mode }) => mode === "delete");
  if (step.actionClass !== "write_high" || deleted.length === 0) return step.actionClass;
  const isDistant = step.distant !== undefined;
  const isFile = ({ path }: Target): boolean => {
    const kind = disk.kindOf(path);
    return kind === "file" || (kind === "absent" && /[^/.]\.[a-z]{2,5}$/.test(path) && !path.includes("/**/"));
  };
  const isNoLoss = (target: Target): boolean =>
    isKnown(target.path) &&
    (target.written.includes(freshName) ||
      places.isDisposable(disposable, target, isDistant) ||
      (!isDistant && target.made !== undefined && disk.kindOf(target.made) === "absent") ||
      // `rm -r FILE` does no more than `rm FILE`.
      (!isDistant && step.form === "rm -r" && places.isInProject(target) && isFile(target)));
  return deleted.every(isNoLoss) ? "write_low" : "write_high";
}
