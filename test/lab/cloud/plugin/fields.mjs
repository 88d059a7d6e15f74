// Checks, compares and previews inputs. A resource describes each field with some of:
//   required, default, number (ids given as strings are converted), replaces, computed (the API fills it in),
//   output (only the API sets it), string, ordered, keptIfUnset, autoNamed, stored (how the state holds it),
//   refusal (says what is wrong with a value), of (the fields of its items).
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";

export const unknown = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

const isEmpty = (value) =>
  value === undefined || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
const mapOver = (value, change) => (Array.isArray(value) ? value.map(change) : change(value));

/** The inputs with their defaults. What is wrong with them goes to `failures`. */
export function complete(fields, given, failures, prefix = "") {
  const fail = (key, reason) => failures.push({ property: prefix + key, reason });
  for (const key of Object.keys(given)) {
    if (key !== "__defaults" && (!fields[key] || fields[key].output)) fail(key, "Invalid or unknown key");
  }
  const inputs = {};
  for (const [key, field] of Object.entries(fields)) {
    const value = given[key] ?? field.default;
    if (value === undefined) {
      if (field.required) fail(key, `Missing required argument. The argument "${key}" is required`);
      continue;
    }
    if (field.refusal?.(value)) fail(key, field.refusal(value));
    inputs[key] = mapOver(value, (item) => {
      if (item === unknown) return item;
      if (field.of) return complete(field.of, item, failures, `${prefix}${key}.`);
      if (!field.number) return field.string ? String(item) : item;
      if (!/^\d+$/.test(item)) fail(key, "Attribute must be a whole number");
      return Number(item);
    });
  }
  return inputs;
}

export function autoName(urn, randomSeed) {
  return `${urn.split("::").at(-1)}-${createHash("sha256").update(randomSeed).digest("hex").slice(0, 7)}`;
}

function differs(field, wanted, state) {
  if (wanted === undefined) return !field.computed && !field.keptIfUnset && !isEmpty(state ?? undefined);
  if (wanted === unknown) return true;
  if (field.stored) return field.stored(wanted) !== state;
  if (isEmpty(wanted)) return !isEmpty(state ?? undefined);
  const same = (one, other) =>
    field.of && one !== unknown ? changedKeys(field.of, one, other ?? {}).length === 0 : isDeepStrictEqual(one, other);
  if (!Array.isArray(wanted) || field.ordered) return !same(wanted, state);
  const held = state ?? [];
  return (
    !wanted.every((one) => held.some((other) => same(one, other))) ||
    !held.every((other) => wanted.some((one) => same(one, other)))
  );
}

export const changedKeys = (fields, inputs, state) =>
  Object.keys(fields).filter((key) => !fields[key].output && differs(fields[key], inputs[key], state[key]));

/** The inputs as the state holds them. */
export const stored = (fields, inputs) =>
  Object.fromEntries(
    Object.entries(inputs)
      .filter(([key]) => fields[key])
      .map(([key, value]) => [key, fields[key].stored && value !== unknown ? fields[key].stored(value) : value]),
  );

/** What a preview knows of a resource that does not exist yet. */
export function planned(fields, inputs) {
  const plan = stored(fields, inputs);
  for (const [key, field] of Object.entries(fields)) {
    if (plan[key] === undefined) plan[key] = field.computed || field.output ? unknown : undefined;
    else if (field.of) plan[key] = mapOver(plan[key], (item) => (item === unknown ? item : planned(field.of, item)));
  }
  return plan;
}

export const name = { autoNamed: true };
export const fixed = { required: true, replaces: true };
export const output = { output: true };
export const off = { default: false };
