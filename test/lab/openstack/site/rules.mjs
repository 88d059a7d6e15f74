// A network's security groups and address translation, as one nftables script for its namespace.
import { overlap, rangeOf } from "../api/addresses.mjs";
import { protocolNumber } from "../api/security-groups.mjs";

export const deviceOf = (port) => `tap${port.id.slice(0, 8)}`;
const addressOf = (port) => port.fixed_ips[0].ip_address;
const anyOf = (field, items) => (items.length > 0 ? [`ip ${field} { ${[...new Set(items)].join(", ")} }`] : []);

function trafficOf({ protocol, port_range_min: low, port_range_max: high }) {
  if (protocol === null) return "";
  const number = protocolNumber(protocol);
  if (low === null) return `ip protocol ${number}`;
  return number === 1 ? `icmp type ${low}` : `ip protocol ${number} th dport ${low === high ? low : `${low}-${high}`}`;
}

/** The addresses that a port sends from, and its rules. Octavia keeps those of a VIP. */
function policyOf(tenancy, port) {
  const balancer = tenancy.loadbalancers.find(({ vip_port_id }) => vip_port_id === port.id);
  if (!balancer) {
    const pairs = port.allowed_address_pairs.map(({ ip_address }) => rangeOf(ip_address).cidr);
    const rules = tenancy.security_group_rules.filter(
      (rule) => rule.ethertype === "IPv4" && port.security_groups.includes(rule.security_group_id),
    );
    return { sources: [addressOf(port), ...pairs], rules };
  }
  const listening = tenancy.listeners
    .filter(({ loadbalancer_id }) => loadbalancer_id === balancer.id)
    .flatMap(({ protocol_port, allowed_cidrs }) =>
      (allowed_cidrs?.length > 0 ? allowed_cidrs.filter(rangeOf) : [null]).map((remote_ip_prefix) => ({
        ...{ direction: "ingress", protocol: "tcp", remote_ip_prefix },
        ...{ port_range_min: protocol_port, port_range_max: protocol_port },
      })),
    );
  return {
    sources: [balancer.hidden.amphora.ip_address, addressOf(port)],
    rules: [...listening, { direction: "egress", protocol: null }],
  };
}

/** `publicOf` gives the address under which a port leaves the network, if it can. */
function filtersOf(tenancy, port, neighbours, publicOf) {
  if (!port.port_security_enabled) return { egress: [], ingress: [] };
  const { sources, rules } = policyOf(tenancy, port);
  const peers = (field, { remote_group_id: group, remote_ip_prefix: prefix }) => {
    if (!group) return [prefix ? `ip ${field} ${rangeOf(prefix).cidr}` : ""];
    return anyOf(
      field,
      tenancy.ports.filter((other) => other.fixed_ips[0] && other.security_groups.includes(group)).map(addressOf),
    );
  };
  // A neighbour that dials a floating IP arrives under its own public address, which no group holds.
  const returning = ({ remote_group_id: group, remote_ip_prefix: prefix }) =>
    anyOf(
      "saddr",
      neighbours.filter((other) => !group && overlap(prefix ?? "0.0.0.0/0", publicOf(other))).map(addressOf),
    );
  const accept = (direction, on, matches) => [
    ...rules
      .filter((rule) => rule.direction === direction)
      .flatMap((rule) => matches(rule).map((match) => `${on} ${match} ${trafficOf(rule)} accept`)),
    `${on} drop`,
  ];
  const [from, to] = [`iifname "${deviceOf(port)}"`, `oifname "${deviceOf(port)}"`];
  return {
    egress: [
      `${from} ${sources.map((source) => `ip saddr != ${source}`).join(" ")} drop`,
      ...accept("egress", from, (rule) => peers("daddr", rule)),
    ],
    ingress: [
      ...accept("ingress", `${to} iifname != "eth0" ct status dnat`, returning),
      ...accept("ingress", to, (rule) => peers("saddr", rule)),
    ],
  };
}

export function rulesFor(tenancy, { ports, floating, routed, routerAddress }) {
  const floatingOf = (port) => floating.find(({ port_id }) => port_id === port.id)?.floating_ip_address;
  const filters = ports.map((port) => filtersOf(tenancy, port, ports, (other) => floatingOf(other) ?? routerAddress));
  const chain = (name, hook, lines) => `chain ${name} {\ntype ${hook}\n${lines.join("\n")}\n}\n`;
  const leaving = (source, address) =>
    [`oifname "eth0"`, "ct status dnat"].map((when) => `${when} ip saddr ${source} snat to ${address}`);
  const known = "ct state established,related accept";
  return [
    "add table ip neutron\ndelete table ip neutron\ntable ip neutron {\n",
    chain(
      "arriving",
      "nat hook prerouting priority -100",
      floating.map((one) => `ip daddr ${one.floating_ip_address} dnat to ${one.fixed_ip_address}`),
    ),
    chain("leaving", "nat hook postrouting priority 100", [
      ...floating.flatMap((one) => leaving(one.fixed_ip_address, one.floating_ip_address)),
      ...routed.flatMap(({ cidr }) => leaving(cidr, routerAddress)),
    ]),
    chain("border", "filter hook forward priority 0", [
      known,
      "ct status dnat accept",
      `iifname "eth0" drop`,
      ...routed.map(({ cidr }) => `ip saddr ${cidr} accept`),
      `oifname "eth0" drop`,
    ]),
    chain("outbound", "filter hook forward priority 1", [known, ...filters.flatMap(({ egress }) => egress)]),
    chain("inbound", "filter hook forward priority 2", [known, ...filters.flatMap(({ ingress }) => ingress)]),
    "}\n",
  ].join("");
}
