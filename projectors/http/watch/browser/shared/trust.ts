import { createContext } from "preact";

/** False while a file holds only under the key that it names itself. Nothing is called verified then. */
export const KeyConfirmed = createContext(true);

export function verdictShown(code: string, isConfirmed: boolean): string {
  return code === "verified" && !isConfirmed ? "unconfirmed" : code;
}
