// An edge is idle for most of the day on somebody's laptop, so it gives up some speed for about 45 MB.
import { setFlagsFromString } from "node:v8";

export function preferSmall(): void {
  for (const flag of ["--semi-space-growth-factor=1", "--optimize-for-size", "--no-opt"]) setFlagsFromString(flag);
}

/** For work that is worth the optimizing compiler, such as reading a model's streams. */
export function preferFast(): void {
  setFlagsFromString("--opt");
}
