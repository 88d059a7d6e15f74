import { z } from "zod";
import { zones } from "./catalogue.mjs";
import { labels } from "./labels.mjs";
import { bounds, cidr, contains, gatewayOf, overlap, toAddress } from "./ranges.mjs";
import { accept, invalid, notFound, Refusal, unprocessable } from "./refusal.mjs";

const privateRanges = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const publicGateway = "172.31.1.1";

const subnet = z.object({ type: z.enum(["cloud", "server"]), network_zone: z.enum(zones), ip_range: cidr.optional() });
const route = z.object({ destination: cidr, gateway: z.ipv4() });
const request = z.object({
  name: z.string().min(1),
  ip_range: cidr,
  labels: labels.default({}),
  subnets: z.array(subnet).default([]),
  routes: z.array(route).default([]),
  expose_routes_to_vswitch: z.boolean().default(false),
});
const attachment = z.object({
  network: z.int(),
  ip: z.ipv4().optional(),
  ip_range: cidr.optional(),
  alias_ips: z.array(z.ipv4()).default([]),
});

const attachedTo = (project, network, kind) =>
  project.all(kind).filter((member) => member.private_net.some((link) => link.network === network.id));

const addressesIn = (project, network) =>
  [...project.all("servers"), ...project.all("load_balancers")]
    .flatMap((member) => member.private_net.filter((link) => link.network === network.id))
    .flatMap((link) => [link.ip, ...link.alias_ips]);

function firstFreeRange(network) {
  for (let { first, last } = bounds(network.ip_range); first < last; first += 256) {
    const range = `${toAddress(first)}/24`;
    if (!network.subnets.some((other) => overlap(other.ip_range, range))) return range;
  }
  throw invalid("ip_range", "no free range is left");
}

function addSubnet(network, { ip_range = firstFreeRange(network), ...fields }) {
  if (!contains(network.ip_range, ip_range)) throw invalid("ip_range", "must be within the network's range");
  if (bounds(ip_range).size < 4) throw invalid("ip_range", "must be at least a /30");
  const taken = [...network.subnets.map((other) => other.ip_range), ...network.routes.map((to) => to.destination)];
  if (taken.some((range) => range !== "0.0.0.0/0" && overlap(range, ip_range))) {
    throw invalid("ip_range", "overlaps with a subnet or a route");
  }
  if (network.subnets.some((other) => other.network_zone !== fields.network_zone)) {
    throw invalid("network_zone", "all subnets must be in one network zone");
  }
  network.subnets.push({ ...fields, ip_range, gateway: gatewayOf(network), vswitch_id: null });
}

function addRoute(network, { destination, gateway }) {
  if (!contains(network.ip_range, gateway) || [gatewayOf(network), publicGateway].includes(gateway)) {
    throw invalid("gateway", "must be an address of the network, and not its first");
  }
  const isDefault = destination === "0.0.0.0/0";
  if (!isDefault && !privateRanges.some((range) => contains(range, destination))) {
    throw invalid("destination", "must be a private range or 0.0.0.0/0");
  }
  const clashes =
    network.routes.some((to) =>
      isDefault
        ? to.destination === destination
        : to.destination !== "0.0.0.0/0" && overlap(to.destination, destination),
    ) ||
    (!isDefault && network.subnets.some((other) => overlap(other.ip_range, destination)));
  if (clashes) throw invalid("destination", "overlaps with a subnet or a route");
  network.routes.push({ destination, gateway });
}

/** Gives a server or a load balancer an address in a network. */
export function attach(project, member, body) {
  const { network: id, ip, ip_range, alias_ips } = accept(attachment, body);
  const network = project.get("networks", id);
  const subnets = network.subnets.filter(
    (subnet) =>
      subnet.network_zone === member.location.network_zone && (ip_range ?? subnet.ip_range) === subnet.ip_range,
  );
  if (subnets.length === 0) throw unprocessable("no_subnet_available", "no subnet or IP available");
  const taken = new Set([gatewayOf(network), publicGateway, ...addressesIn(project, network)]);
  function* free() {
    for (const { first, last } of subnets.map((subnet) => bounds(subnet.ip_range))) {
      for (let next = first + 1; next < last; next++) if (!taken.has(toAddress(next))) yield toAddress(next);
    }
  }
  const address = free().find((candidate) => candidate === (ip ?? candidate));
  if (!address && ip) throw unprocessable("ip_not_available", "provided IP is not available");
  if (!address) throw unprocessable("no_subnet_available", "no subnet or IP available");
  const mac_address = `86:00:${Buffer.from(address.split(".")).toString("hex").match(/../g).join(":")}`;
  member.private_net.push({ network: id, ip: address, alias_ips, mac_address });
}

export function detach(member, id) {
  member.private_net = member.private_net.filter((link) => link.network !== id);
}

export const networks = {
  view: (project, network) => ({
    ...network,
    servers: attachedTo(project, network, "servers").map(({ id }) => id),
    load_balancers: attachedTo(project, network, "load_balancers").map(({ id }) => id),
  }),
  create(project, body) {
    const { subnets, routes, ...fields } = accept(request, body);
    if (!privateRanges.some((range) => contains(range, fields.ip_range)) || bounds(fields.ip_range).size < 256) {
      throw invalid("ip_range", "must be a private range of at least a /24");
    }
    project.refuseTakenName("networks", fields.name);
    const network = { ...fields, subnets: [], routes: [], protection: { delete: false } };
    for (const subnet of subnets) addSubnet(network, subnet);
    for (const route of routes) addRoute(network, route);
    return project.add("networks", network);
  },
  release(project, network) {
    for (const member of [...project.all("servers"), ...project.all("load_balancers")]) detach(member, network.id);
  },
  actions: {
    add_subnet: (_, network, body) => addSubnet(network, accept(subnet, body)),
    add_route: (_, network, body) => addRoute(network, accept(route, body)),
    delete_subnet(project, network, { ip_range }) {
      if (!network.subnets.some((subnet) => subnet.ip_range === ip_range)) throw notFound("subnet");
      if (addressesIn(project, network).some((address) => contains(ip_range, address))) {
        throw new Refusal(409, "service_error", "cannot remove subnet because servers are attached to it");
      }
      network.subnets = network.subnets.filter((subnet) => subnet.ip_range !== ip_range);
    },
    delete_route(_, network, { destination, gateway }) {
      const kept = network.routes.filter((route) => route.destination !== destination || route.gateway !== gateway);
      if (kept.length === network.routes.length) throw notFound("route");
      network.routes = kept;
    },
  },
};
