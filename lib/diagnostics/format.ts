import { stripVTControlCharacters } from "node:util";
import type { Diagnostic } from "./diagnostic";

/** C0 and C1 controls but for line feed and tab, what reorders text, and Unicode's own line breaks. */
const CONTROLS = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu;

/** Text from a host must not drive the operator's terminal, nor Pulumi's own `<{%colour%}>` markup. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, "").replaceAll("<{%", "<{ %");
}

/** JSON that parses to the same value. JSON.stringify escapes only C0. */
export const printableJson = (value: unknown, indentation?: number): string =>
  JSON.stringify(value, undefined, indentation)
    .replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replaceAll("<{%", "\\u003c{%");

const indent = (text: string, first: string): string => first + text.replaceAll("\n", "\n" + " ".repeat(first.length));

/** A diagnostic as people read it. */
export function format({ code, where, observed, fix }: Diagnostic): string {
  const place = [where.resource, where.property, where.host].filter(Boolean).join(" ");
  return printable([`${code}  ${place}`.trimEnd(), indent(observed, "  "), indent(fix, "  Fix: ")].join("\n"));
}

/** `a`, `a and b`, `a, b and c`. */
export const listed = (items: readonly (string | number)[]): string =>
  new Intl.ListFormat("en-GB").format(items.map(String));

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
