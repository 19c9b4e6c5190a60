import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { words } from "./format.js";
import { useKeys } from "./keys.js";

interface Field {
  readonly value: string;
  onChange(value: string): void;
}

/** It reports once typing pauses. */
export function Search({ value, onChange }: Field): VNode {
  const input = useRef<HTMLInputElement>(null);
  const report = useRef(onChange);
  report.current = onChange;
  const [typed, setTyped] = useState(value);
  useKeys({ "/": () => input.current?.focus() });
  useEffect(() => setTyped(value), [value]);
  useEffect(() => {
    const pause = setTimeout(() => typed !== value && report.current(typed), 200);
    return () => clearTimeout(pause);
  }, [typed]);
  return (
    <input
      ref={input}
      type="search"
      aria-label="Search"
      placeholder="Search names, commands and ids"
      value={typed}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

/** One of some codes, or any. */
export function Choice(props: Field & { label: string; codes: readonly string[]; exact?: boolean }): VNode {
  const { label, value, codes, exact, onChange } = props;
  return (
    <select
      aria-label={label}
      class={value && "set"}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {[...new Set([...codes, value])].filter(Boolean).map((code) => (
        <option key={code} value={code}>
          {exact ? code : words(code)}
        </option>
      ))}
    </select>
  );
}
