/** An answer in the API's error format. */
export class Refusal extends Error {
  constructor(status, code, message, details = null) {
    super(message);
    Object.assign(this, { status, code, details });
  }
}

export const notFound = (what) => new Refusal(404, "not_found", `${what} not found`);

export const unprocessable = (code, message) => new Refusal(422, code, message);

export const invalid = (name, reason) =>
  new Refusal(422, "invalid_input", `invalid input in field '${name}'`, { fields: [{ name, messages: [reason] }] });

export const notUnique = (name, message) => new Refusal(409, "uniqueness_error", message, { fields: [{ name }] });

/** The body as `schema` reads it, or `invalid_input` with every field that is wrong. */
export function accept(schema, body) {
  const { data, error } = schema.safeParse(body);
  if (!error) return data;
  const fields = error.issues.map(({ path, message }) => ({ name: path.join("."), messages: [message] }));
  const names = fields.map(({ name }) => `'${name}'`).join(", ");
  throw new Refusal(422, "invalid_input", `invalid input in field${fields.length > 1 ? "s" : ""} ${names}`, { fields });
}
