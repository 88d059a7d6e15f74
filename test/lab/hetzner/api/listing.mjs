import { selecting } from "./labels.mjs";
import { invalid } from "./refusal.mjs";

// Hetzner's default is 25. A small one shows up a client that reads only the first page.
const defaultPageSize = 5;
const largestPageSize = 50;

function count(query, name, fallback) {
  const value = Number(query.get(name) ?? fallback);
  if (!Number.isInteger(value) || value < 1) throw invalid(name, "must be a positive integer");
  return value;
}

/** The items that a query asks for, and the `meta` that goes with them. */
export function pageOf(items, query) {
  let found = query.get("label_selector") ? items.filter(selecting(query.get("label_selector"))) : items;
  for (const field of ["id", "name", "fingerprint", "architecture", "type", "status"].filter((key) => query.has(key))) {
    found = found.filter((item) => query.getAll(field).includes(String(item[field])));
  }
  const page = count(query, "page", 1);
  const size = Math.min(count(query, "per_page", defaultPageSize), largestPageSize);
  const last = Math.max(1, Math.ceil(found.length / size));
  const pagination = {
    page,
    per_page: size,
    previous_page: page > 1 ? page - 1 : null,
    next_page: page < last ? page + 1 : null,
    last_page: last,
    total_entries: found.length,
  };
  return { items: found.slice((page - 1) * size, page * size), meta: { pagination } };
}
