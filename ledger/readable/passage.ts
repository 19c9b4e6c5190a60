/** A stretch of content as a person reads it. */
export interface Passage {
  /** Who said it, or what it is: "User", "stdout", a file's path. */
  readonly label: string;
  /** In a diff, each line starts with "+", "-", " " or "@". */
  readonly form: "prose" | "code" | "diff";
  readonly text: string;
  /** A system prompt, reasoning, or a turn that an earlier call already had. */
  readonly isBackground?: boolean | undefined;
}

export function inBackground(passage: Passage): Passage {
  return { ...passage, isBackground: true };
}
