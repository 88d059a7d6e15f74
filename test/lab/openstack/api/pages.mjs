import { refuse } from "./refusal.mjs";

// An operator chooses the largest page. This one is small, so that a client that reads only the first is caught.
const largest = 4;
const paged =
  /^(servers|flavors|images|networks|subnets|ports|routers|floatingips|security_groups|security_group_rules|loadbalancers|listeners|pools|members|healthmonitors)$/;

/** Cuts a list down to the page that `url` asks for. Any other body is left alone. */
export function pageOf(body, url) {
  const [key] = Object.keys(body);
  if (!paged.test(key) || !Array.isArray(body[key])) return body;
  const marker = url.searchParams.get("marker");
  const start = body[key].findIndex(({ id }) => id === marker) + 1;
  if (marker && start === 0) refuse(400, `marker [${marker}] not found`);
  const end = start + Math.min(Number(url.searchParams.get("limit")) || largest, largest);
  const page = { ...body, [key]: body[key].slice(start, end) };
  if (end >= body[key].length) return page;
  const next = new URL(url);
  next.searchParams.set("marker", body[key][end - 1].id);
  // Glance's link is relative to its endpoint.
  return key === "images"
    ? { ...page, next: `/v2/images${next.search}` }
    : { ...page, [`${key}_links`]: [{ rel: "next", href: next.href }] };
}
