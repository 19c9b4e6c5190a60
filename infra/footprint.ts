// An edge is idle on a laptop for most of the day, so these V8 settings trade some speed for about 45 MB less memory.
import { setFlagsFromString } from "node:v8";

export function preferSmall(): void {
  for (const flag of ["--semi-space-growth-factor=1", "--optimize-for-size", "--no-opt"]) setFlagsFromString(flag);
}

/** For work that is worth the optimizing compiler, such as reading a model's streams. */
export function preferFast(): void {
  setFlagsFromString("--opt");
}
