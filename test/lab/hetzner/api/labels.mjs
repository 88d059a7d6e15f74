import { z } from "zod";
import { invalid } from "./refusal.mjs";

const word = "[a-zA-Z0-9](?:[\\w.-]{0,61}[a-zA-Z0-9])?";
const key = `(?:[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/)?${word}`;

export const labels = z.record(
  z.string().regex(new RegExp(`^(?!hetzner\\.cloud/)${key}$`)),
  z.string().regex(new RegExp(`^(?:${word})?$`)),
);

function parseTerm(term) {
  const [, absent, name] = term.match(new RegExp(`^(!?)(${key})$`)) ?? [];
  if (name) return (given) => Object.hasOwn(given, name) === !absent;
  const [, subject, operator, values] =
    term.match(new RegExp(`^(${key})\\s*(==?|!=)\\s*([\\w.-]*)$`)) ??
    term.match(new RegExp(`^(${key})\\s+(in|notin)\\s*\\((.*)\\)$`)) ??
    [];
  if (!subject) throw invalid("label_selector", `cannot parse '${term}'`);
  const wanted = values.split(",").map((value) => value.trim());
  return (given) => wanted.includes(given[subject]) !== ["!=", "notin"].includes(operator);
}

/** A test of whether a resource matches the selector. */
export function selecting(selector) {
  const terms = selector.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  return (resource) => terms.every((term) => term(resource.labels ?? {}));
}
