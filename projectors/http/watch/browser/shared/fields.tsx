import type { VNode } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { verdicts } from "../../../../../ledger/lifecycle/verdict.js";
import { verdictNamed } from "../../../../../ledger/readable/marks.js";
import { words } from "./format.js";
import { useKeys } from "./keys.js";
import { KeyConfirmed, recordWord } from "./trust.js";

interface Field {
  readonly value: string;
  onChange(value: string): void;
}

/** It reports once typing pauses. */
export function Search({ value, onChange, placeholder }: Field & { placeholder: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const report = useRef(onChange);
  report.current = onChange;
  const [typed, setTyped] = useState(value);
  useKeys({ "/": () => input.current?.focus() });
  // Its own report comes back as `value` a moment later, when more may have been typed.
  const known = useRef(value);
  useLayoutEffect(() => {
    if (value !== known.current) setTyped(value);
    known.current = value;
  }, [value]);
  useLayoutEffect(() => {
    const pause = setTimeout(() => {
      if (typed === known.current) return;
      known.current = typed;
      report.current(typed);
    }, 200);
    return () => clearTimeout(pause);
  }, [typed]);
  return (
    <input
      ref={input}
      type="search"
      aria-label="Search"
      placeholder={placeholder}
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export function RecordChoice(field: Field): VNode {
  const isConfirmed = useContext(KeyConfirmed);
  const wordFor = (code: string): string => `record ${recordWord(verdictNamed(code), isConfirmed)}`;
  return <Choice label="Record" codes={verdicts} wordFor={wordFor} {...field} />;
}

/** One of some codes, or any. */
export function Choice(
  props: Field & {
    label: string;
    codes: readonly string[];
    exact?: boolean;
    any?: string;
    wordFor?(code: string): string;
  },
): VNode {
  const { label, value, codes, exact, any = `Any ${label.toLowerCase()}`, wordFor = words, onChange } = props;
  return (
    <select
      aria-label={label}
      class={value && "set"}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      <option value="">{any}</option>
      {[...new Set([...codes, value])].filter(Boolean).map((code) => (
        <option key={code} value={code}>
          {exact ? code : wordFor(code)}
        </option>
      ))}
    </select>
  );
}
