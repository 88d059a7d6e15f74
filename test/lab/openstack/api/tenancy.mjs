import { randomUUID } from "node:crypto";

export const kinds = `servers keypairs server_groups volumes networks subnets routers ports security_groups
  security_group_rules floatingips loadbalancers listeners pools members healthmonitors`.split(/\s+/);

/** What one project has in one region. A record's `hidden` is never shown. */
export class Tenancy {
  constructor(project, region, site) {
    Object.assign(this, { project, region, site });
    for (const kind of kinds) this[kind] = [];
  }

  add(kind, fields) {
    const { id: project_id } = this.project;
    const created_at = new Date().toISOString().replace(/\.\d+/, "");
    const record = { id: randomUUID(), project_id, tenant_id: project_id, created_at, ...fields };
    this[kind].push(Object.defineProperty(record, "hidden", { value: fields.hidden ?? {}, enumerable: false }));
    return record;
  }

  find = (kind, id) => this[kind].find((record) => record.id === id);

  drop(kind, isGone) {
    this[kind] = this[kind].filter((record) => !isGone(record));
  }

  exceeds(resource, total) {
    const limit = this.project.quota[resource];
    return limit >= 0 && total > limit;
  }
}

/** The records whose fields have the values in the query. Keys that they lack are ignored. */
export function matching(records, query) {
  const fits = (record, key) => {
    if (key === "tags")
      return query
        .get(key)
        .split(",")
        .every((tag) => record.tags?.includes(tag));
    const fold = (text) => (typeof record[key] === "boolean" ? text.toLowerCase() : text);
    return !(key in record) || query.getAll(key).map(fold).includes(String(record[key]));
  };
  return records.filter((record) => [...query.keys()].every((key) => fits(record, key)));
}
