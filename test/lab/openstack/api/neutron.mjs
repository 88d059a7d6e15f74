// Stands in for Neutron: what its collections have in common, and quotas.
import { checkQuota, networks, ports, subnets } from "./networks.mjs";
import { refuse, strayKey } from "./refusal.mjs";
import { floatingips, routers } from "./routers.mjs";
import { defaultGroup, security_group_rules, security_groups } from "./security-groups.mjs";
import { matching } from "./tenancy.mjs";

export const collections = { networks, subnets, ports, routers, floatingips, security_groups, security_group_rules };
const extensions = ["router", "security-group", "port-security", "quotas", "quota_details", "standard-attr-tag"];

function quotas({ tenancy }, id, details) {
  if (id !== tenancy.project.id)
    refuse(403, "Only admin is authorized to access quotas for another tenant", "AdminRequired");
  const entry = (kind) => {
    const limit = tenancy.project.quota[kind.slice(0, -1)];
    return [kind.slice(0, -1), details ? { limit, used: tenancy[kind].length, reserved: 0 } : limit];
  };
  return [200, { quota: Object.fromEntries(Object.keys(collections).map(entry)) }];
}

export function neutron(request) {
  const { tenancy, method, path, query, body, mayWrite } = request;
  const [, name, id, action] = path.replace(/\.json$/, "").match(/^\/v2\.0\/([\w-]+)(?:\/([^/]+))?(?:\/(\w+))?$/) ?? [];
  defaultGroup(tenancy);
  if (method === "GET" && name === "quotas" && [undefined, "details"].includes(action))
    return quotas(request, id, action);
  if (method === "GET" && name === "extensions" && !id)
    return [200, { extensions: extensions.map((alias) => ({ alias })) }];
  const kind = name?.includes("_") ? undefined : name?.replaceAll("-", "_");
  const collection = collections[kind] ?? refuse(404, "The resource could not be found.");
  const one = kind.slice(0, -1);
  const view = (record) => collection.view?.(tenancy, record) ?? record;
  const visible = [...tenancy[kind], ...(collection.shared?.(tenancy) ?? [])];
  const forbid = (verb) => refuse(403, `rule:${verb}_${one} is disallowed by policy`, "PolicyNotAuthorized");
  const fields = (known = "") => {
    const stray = strayKey(body[one] ?? refuse(400, "Resource body required"), known);
    if (stray) refuse(400, `Unrecognized attribute(s) '${stray}'`);
    const long = ["name", "description"].find((key) => body[one][key]?.length > 255);
    return long ? refuse(400, `Invalid input for ${long}. Reason: exceeds maximum length of 255.`) : body[one];
  };

  if (!id && method === "GET") return [200, { [kind]: matching(visible.map(view), query) }];
  if (!id && method === "POST") {
    if (!mayWrite) forbid("create");
    checkQuota(tenancy, one);
    return [201, { [one]: view(collection.create(tenancy, fields(collection.accepts))) }];
  }
  const title = one.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
  const record =
    visible.find((record) => record.id === id) ?? refuse(404, `${title} ${id} could not be found.`, `${title}NotFound`);
  if (method === "GET" && !action) return [200, { [one]: view(record) }];
  if (!mayWrite || !tenancy[kind].includes(record)) forbid(method === "DELETE" ? "delete" : "update");
  if (method === "DELETE" && !action) {
    collection.remove?.(tenancy, record);
    tenancy.drop(kind, (other) => other === record);
    return [204];
  }
  if (method !== "PUT") refuse(404, "The resource could not be found.");
  if (action === "tags") {
    if (body.tags.some((tag) => tag.length > 60))
      refuse(400, "Invalid input for operation: a tag exceeds maximum length of 60.", "InvalidInput");
    return [200, { tags: (record.tags = body.tags) }];
  }
  if (action)
    return [
      200,
      ((action.endsWith("_interface") && collection[action]) || refuse(404, "The resource could not be found."))(
        tenancy,
        record,
        body,
      ),
    ];
  if (collection.update) collection.update(tenancy, record, fields(collection.changes));
  else Object.assign(record, fields(collection.changes));
  return [200, { [one]: view(record) }];
}
