import { hash } from "node:crypto";

/** The same labels give the same draws, so one fault's choices do not depend on those before it. */
export function seeded(...labels) {
  let draws = 0;
  const fraction = () => hash("sha256", `${labels} ${draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const between = (low, end) => low + Math.floor(fraction() * (end - low));
  return {
    fraction,
    between,
    chance: (probability) => fraction() < probability,
    pick: (choices) => choices[between(0, choices.length)],
  };
}
