import { stripVTControlCharacters } from "node:util";
import type { Diagnostic } from "./diagnostic";

/** Text from a host must not drive the operator's terminal, nor Pulumi's own `<{%colour%}>` markup. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "")
    .replaceAll("<{%", "<{ %");
}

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
