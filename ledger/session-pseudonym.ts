import { pseudonymPattern } from "../proto/ids.js";

/** `sessionPseudonym`, for a browser too. `sha256` gives a text's hash in hex. */
export function sessionPseudonymWith(sha256: (text: string) => string, origin: string, id: string): string {
  return pseudonymPattern.test(id) ? id : `ses_${sha256(`${origin}\0${id}`).slice(0, 32)}`;
}
