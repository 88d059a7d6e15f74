import { isIPv6 } from "node:net";
import { rangeOf } from "./addresses.mjs";
import { refuse } from "./refusal.mjs";

const protocols = {
  icmp: 1,
  tcp: 6,
  udp: 17,
  gre: 47,
  esp: 50,
  ah: 51,
  "ipv6-icmp": 58,
  vrrp: 112,
  sctp: 132,
  ipip: 4,
};
const blank = {
  protocol: null,
  port_range_min: null,
  port_range_max: null,
  remote_group_id: null,
  remote_ip_prefix: null,
};

export const protocolNumber = (protocol) => protocols[protocol] ?? Number(protocol);

export const groupOf = (tenancy, id) =>
  tenancy.find("security_groups", id) ?? refuse(404, `Security group ${id} does not exist`, "SecurityGroupNotFound");

function addGroup(tenancy, fields) {
  const group = tenancy.add("security_groups", { name: "", description: "", stateful: true, tags: [], ...fields });
  for (const ethertype of ["IPv4", "IPv6"]) {
    const rule = { ...blank, description: "", ethertype, security_group_id: group.id };
    tenancy.add("security_group_rules", { ...rule, direction: "egress" });
    if (group.name === "default")
      tenancy.add("security_group_rules", { ...rule, direction: "ingress", remote_group_id: group.id });
  }
  return group;
}

export const defaultGroup = (tenancy) =>
  tenancy.security_groups.find(({ name }) => name === "default") ??
  addGroup(tenancy, { name: "default", description: "Default security group" });

export const security_groups = {
  accepts: "name description",
  changes: "name description",
  view: (tenancy, group) => ({
    ...group,
    security_group_rules: tenancy.security_group_rules.filter((rule) => rule.security_group_id === group.id),
  }),
  create(tenancy, body) {
    if (body.name === "default")
      refuse(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists");
    return addGroup(tenancy, body);
  },
  remove(tenancy, { id, name }) {
    if (name === "default")
      refuse(409, "Insufficient rights for removing default security group.", "SecurityGroupCannotRemoveDefault");
    if (tenancy.ports.some((port) => port.security_groups.includes(id)))
      refuse(409, `Security Group ${id} in use.`, "SecurityGroupInUse");
    tenancy.drop("security_group_rules", (rule) => rule.security_group_id === id || rule.remote_group_id === id);
  },
};

function checkPorts({ protocol, port_range_min: low, port_range_max: high }) {
  if (low === null && high === null) return;
  if (protocol === null)
    refuse(400, "Must also specify protocol if port range is given.", "SecurityGroupProtocolRequiredWithPorts");
  if ([1, 58].includes(protocolNumber(protocol))) return;
  if (![6, 17, 132].includes(protocolNumber(protocol))) {
    refuse(400, `Invalid protocol ${protocol} for port range, only supported for TCP, UDP, UDPLITE, SCTP and DCCP.`);
  }
  if (!(low >= 1 && low <= high && high <= 65535)) {
    refuse(400, "For TCP/UDP protocols, port_range_min must be <= port_range_max", "SecurityGroupInvalidPortRange");
  }
}

function checkedPrefix({ remote_ip_prefix: prefix, remote_group_id, ethertype }) {
  if (prefix === null) return null;
  if (remote_group_id)
    refuse(
      400,
      "Only remote_ip_prefix or remote_group_id may be provided.",
      "SecurityGroupRemoteGroupAndRemoteIpPrefix",
    );
  const family = rangeOf(prefix) ? "IPv4" : isIPv6(prefix.split("/")[0]) && "IPv6";
  if (!family) refuse(400, `Invalid input for remote_ip_prefix. Reason: '${prefix}' is not a valid IP subnet.`);
  if (family !== ethertype) {
    refuse(400, `Conflicting value ethertype ${ethertype} for CIDR ${prefix}`, "SecurityGroupRuleParameterConflict");
  }
  return prefix.includes("/") ? prefix : `${prefix}/${family === "IPv4" ? 32 : 128}`;
}

export const security_group_rules = {
  accepts: `security_group_id direction ethertype description ${Object.keys(blank).join(" ")}`,
  create(tenancy, body) {
    const rule = { ...blank, description: "", ethertype: "IPv4", ...body };
    groupOf(tenancy, rule.security_group_id);
    if (rule.remote_group_id) groupOf(tenancy, rule.remote_group_id);
    if (!["ingress", "egress"].includes(rule.direction))
      refuse(400, `Invalid input for direction. Reason: ${rule.direction} is not in valid_values.`);
    if (!["IPv4", "IPv6"].includes(rule.ethertype))
      refuse(400, `Invalid input for ethertype. Reason: ${rule.ethertype} is not in valid_values.`);
    if (rule.protocol !== null && !(protocolNumber(rule.protocol) <= 255)) {
      refuse(400, `Security group rule protocol ${rule.protocol} not supported.`, "SecurityGroupRuleInvalidProtocol");
    }
    checkPorts(rule);
    rule.remote_ip_prefix = checkedPrefix(rule);
    const meaning = (one) =>
      ["security_group_id", "direction", "ethertype", ...Object.keys(blank)]
        .map((key) => (/\/0$/.test(one[key]) ? "" : one[key]))
        .join();
    const twin = tenancy.security_group_rules.find((other) => meaning(other) === meaning(rule));
    if (twin) refuse(409, `Security group rule already exists. Rule id is ${twin.id}.`, "SecurityGroupRuleExists");
    return tenancy.add("security_group_rules", rule);
  },
};
