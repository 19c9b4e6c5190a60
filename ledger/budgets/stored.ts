// Spending as JSON, for the files that keep it across a restart.
import * as z from "zod/mini";
import { amountsShape } from "./claim.js";
import type { Spending } from "./spending.js";

const charge = z.object({
  key: z.string(),
  agent: z.string(),
  person: z.optional(z.string()),
  atMillis: z.number(),
  amounts: amountsShape,
});

export const spendingShape = z.pipe(
  z.object({ totals: z.array(z.tuple([z.string(), amountsShape])), claimed: z.array(charge) }),
  z.transform(
    ({ totals, claimed }): Spending => ({
      totals: new Map(totals),
      claimed: new Map(claimed.map((one) => [one.key, one])),
    }),
  ),
);

export function storedSpending({ totals, claimed }: Spending): z.input<typeof spendingShape> {
  return { totals: [...totals], claimed: [...claimed.values()] };
}
