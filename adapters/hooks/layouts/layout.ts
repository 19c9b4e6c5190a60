// The form in which a client's file holds hooks, and how ours go in and come out.
import type { Insertion } from "./json-edits.js";

/** A handler for each of a provider's events. */
export type Handlers = Readonly<Record<string, Record<string, unknown>>>;

export interface FoundHandler {
  readonly event: string;
  readonly command: string;
  /** The handler, and whatever around it bears on how it runs, such as a matcher. */
  readonly value: Record<string, unknown>;
}

/** Why a client would refuse a file, or silently drop its hooks. */
export interface Flaw {
  readonly offset: number;
  readonly problem: string;
  /** The file cannot be edited safely. */
  readonly isBroken?: boolean;
}

export interface Layout {
  readonly acceptsBom: boolean;
  flawIn(text: string, events: readonly string[]): Flaw | undefined;
  /**
   * Why our handlers cannot go in this otherwise valid file, and what to do. The text is printed after the file's path.
   */
  refusal?(text: string, mark: string): string | undefined;
  add(text: string, handlers: Handlers): { text: string; insertions: Insertion[] };
  /** The handlers whose command holds `mark`. */
  find(text: string, mark: string): FoundHandler[];
  remove(text: string, mark: string): string;
  /** Whether the text holds only the skeleton that `add` puts in a new file. */
  isBare(text: string): boolean;
}
