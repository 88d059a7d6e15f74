// Paths of fields, with `*` for any item of a list and any key of a record.
import { z } from "zod";

/** Each field of a schema that has no fields of its own, as [path, schema]. */
export function leavesOf(schema, path = []) {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable) return leavesOf(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return leavesOf(schema.element, [...path, "*"]);
  if (schema instanceof z.ZodRecord) return leavesOf(schema.valueType, [...path, "*"]);
  if (schema instanceof z.ZodPipe && !(schema.out instanceof z.ZodTransform)) return leavesOf(schema.out, path);
  if (!(schema instanceof z.ZodObject)) return [[path, schema]];
  return Object.entries(schema.shape).flatMap(([key, field]) => leavesOf(field, [...path, key]));
}

/** What a value has at such a path. */
export function valuesAt(value, [key, ...rest]) {
  if (key === undefined) return value === undefined ? [] : [value];
  return (key === "*" ? Object.values(value ?? {}) : [value?.[key]]).flatMap((one) => valuesAt(one, rest));
}
