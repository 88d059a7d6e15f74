// Neutron's networks, subnets and ports.
import { randomBytes } from "node:crypto";
import { overlap, rangeOf, toAddress, toNumber } from "./addresses.mjs";
import { externalNetworkOf } from "./catalogue.mjs";
import { refuse } from "./refusal.mjs";
import { defaultGroup, groupOf } from "./security-groups.mjs";

export const common = { name: "", description: "", tags: [] };
const isDhcp = (port) => port.device_owner === "network:dhcp";

export const isExternal = (tenancy, id) => id === externalNetworkOf(tenancy.region).id;
export const subnetOf = (tenancy, id) =>
  tenancy.find("subnets", id) ?? refuse(404, `Subnet ${id} could not be found.`, "SubnetNotFound");
export const portOf = (tenancy, id) =>
  tenancy.find("ports", id) ?? refuse(404, `Port ${id} could not be found.`, "PortNotFound");

export function networkOf(tenancy, id) {
  if (isExternal(tenancy, id))
    refuse(
      403,
      `Tenant ${tenancy.project.id} not allowed to create port or subnet on this network`,
      "PolicyNotAuthorized",
    );
  return tenancy.find("networks", id) ?? refuse(404, `Network ${id} could not be found.`, "NetworkNotFound");
}

export function checkQuota(tenancy, resource) {
  if (tenancy.exceeds(resource, tenancy[`${resource}s`].length + 1)) {
    refuse(409, `Quota exceeded for resources: ['${resource}'].`, "OverQuota");
  }
}

/** Takes the wanted address, or else the lowest free one. */
export function allocate(tenancy, subnet, wanted) {
  const taken = [
    ...tenancy.ports.flatMap((port) => port.fixed_ips),
    ...tenancy.loadbalancers.map(({ hidden }) => hidden.amphora),
  ]
    .filter(({ subnet_id }) => subnet_id === subnet.id)
    .map(({ ip_address }) => ip_address);
  if (wanted) {
    if (!overlap(subnet.cidr, wanted))
      refuse(400, `IP address ${wanted} is not a valid IP for the specified subnet.`, "InvalidIpForSubnet");
    if (taken.includes(wanted))
      refuse(409, `IP address ${wanted} already allocated in subnet ${subnet.id}`, "IpAddressAlreadyAllocated");
    return { subnet_id: subnet.id, ip_address: wanted };
  }
  for (const { start, end } of subnet.allocation_pools) {
    for (let number = toNumber(start); number <= toNumber(end); number++) {
      if (!taken.includes(toAddress(number))) return { subnet_id: subnet.id, ip_address: toAddress(number) };
    }
  }
  refuse(409, `No more IP addresses available on network ${subnet.network_id}.`, "IpAddressGenerationFailure");
}

const newMac = () => `fa:16:3e:${randomBytes(3).toString("hex").match(/../g).join(":")}`;

export const networks = {
  accepts: "name description admin_state_up mtu port_security_enabled",
  changes: "name description admin_state_up mtu port_security_enabled",
  shared: (tenancy) => [externalNetworkOf(tenancy.region)],
  view: (tenancy, network) => ({
    subnets: tenancy.subnets.filter(({ network_id }) => network_id === network.id).map(({ id }) => id),
    ...network,
  }),
  create(tenancy, body) {
    if (body.mtu > 1450)
      refuse(400, "Invalid input for operation: Requested MTU is too big, maximum is 1450.", "InvalidInput");
    const defaults = { status: "ACTIVE", admin_state_up: true, shared: false, mtu: 1450, port_security_enabled: true };
    return tenancy.add("networks", { ...common, ...defaults, "router:external": false, ...body });
  },
  remove(tenancy, { id }) {
    if (tenancy.ports.some((port) => port.network_id === id && !isDhcp(port))) {
      refuse(
        409,
        `Unable to complete operation on network ${id}. There are one or more ports still in use on the network.`,
        "NetworkInUse",
      );
    }
    for (const kind of ["ports", "subnets"]) tenancy.drop(kind, ({ network_id }) => network_id === id);
  },
};

export const subnets = {
  accepts: "name description network_id cidr ip_version gateway_ip enable_dhcp dns_nameservers allocation_pools",
  changes: "name description dns_nameservers allocation_pools enable_dhcp",
  create(tenancy, body) {
    const { id: network_id } = networkOf(tenancy, body.network_id);
    const range = body.ip_version === 4 && rangeOf(body.cidr);
    if (!range) refuse(400, `Invalid input for cidr. Reason: '${body.cidr}' is not a valid IP subnet.`);
    if (tenancy.subnets.some((other) => other.network_id === network_id && overlap(other.cidr, range.cidr))) {
      refuse(
        400,
        `Invalid input for operation: Requested subnet with cidr: ${range.cidr} for network: ${network_id} overlaps with another subnet.`,
        "InvalidInput",
      );
    }
    const { gateway_ip = toAddress(range.first + 1) } = body;
    const gateway = gateway_ip ? toNumber(gateway_ip) : range.first;
    const allocation_pools = [
      [range.first + 1, gateway - 1],
      [gateway + 1, range.last - 1],
    ]
      .filter(([start, end]) => start <= end)
      .map(([start, end]) => ({ start: toAddress(start), end: toAddress(end) }));
    const defaults = { enable_dhcp: true, dns_nameservers: [], host_routes: [], allocation_pools, gateway_ip };
    const subnet = tenancy.add("subnets", { ...common, ...defaults, ...body, cidr: range.cidr });
    if (subnet.enable_dhcp)
      ports.create(tenancy, { network_id, fixed_ips: [{ subnet_id: subnet.id }], device_owner: "network:dhcp" });
    return subnet;
  },
  remove(tenancy, { id }) {
    const isOnIt = (port) => port.fixed_ips.some(({ subnet_id }) => subnet_id === id);
    if (tenancy.ports.some((port) => isOnIt(port) && !isDhcp(port))) {
      refuse(
        409,
        `Unable to complete operation on subnet ${id}: One or more ports have an IP allocation from this subnet.`,
        "SubnetInUse",
      );
    }
    tenancy.drop("ports", isOnIt);
  },
};

function checkSecurity(tenancy, { security_groups, port_security_enabled }) {
  for (const id of security_groups) groupOf(tenancy, id);
  if (!port_security_enabled && security_groups.length > 0) {
    refuse(
      400,
      "Port security must be enabled and port must have an IP address in order to use security groups.",
      "PortSecurityAndIPRequiredForSecurityGroups",
    );
  }
}

export function dropPort(tenancy, { id }) {
  for (const floating of tenancy.floatingips.filter(({ port_id }) => port_id === id)) {
    Object.assign(floating, { port_id: null, fixed_ip_address: null, router_id: null });
  }
  tenancy.drop("ports", (port) => port.id === id);
}

export const ports = {
  accepts:
    "name description network_id admin_state_up fixed_ips security_groups port_security_enabled allowed_address_pairs",
  changes: "name description admin_state_up security_groups port_security_enabled allowed_address_pairs",
  view: (_, port) => ({ ...port, status: port.device_owner && port.device_owner !== "Octavia" ? "ACTIVE" : "DOWN" }),
  create(tenancy, body) {
    const network = networkOf(tenancy, body.network_id);
    const own = tenancy.subnets.filter(({ network_id }) => network_id === network.id);
    const fixed_ips = (body.fixed_ips ?? own.slice(0, 1).map(({ id }) => ({ subnet_id: id }))).map(
      ({ subnet_id, ip_address }) => {
        const subnet = own.find(({ id, cidr }) => (subnet_id ? id === subnet_id : overlap(cidr, ip_address)));
        if (!subnet)
          refuse(
            400,
            `Invalid input for operation: Failed to create port on network ${network.id}, because fixed_ips included invalid subnet ${subnet_id}.`,
            "InvalidInput",
          );
        return allocate(tenancy, subnet, ip_address);
      },
    );
    const { port_security_enabled = network.port_security_enabled && !body.device_owner?.startsWith("network:") } =
      body;
    const port = {
      ...{
        ...common,
        admin_state_up: true,
        device_id: "",
        device_owner: "",
        allowed_address_pairs: [],
        mac_address: newMac(),
      },
      ...{
        security_groups: port_security_enabled ? [defaultGroup(tenancy).id] : [],
        ...body,
        port_security_enabled,
        fixed_ips,
      },
    };
    checkSecurity(tenancy, port);
    return tenancy.add("ports", port);
  },
  update(tenancy, port, body) {
    checkSecurity(tenancy, { ...port, ...body });
    Object.assign(port, body);
  },
  remove(tenancy, port) {
    if (port.device_owner === "network:router_interface") {
      refuse(
        409,
        `Port ${port.id} cannot be deleted directly via the port API: has device owner ${port.device_owner}.`,
        "ServicePortInUse",
      );
    }
    dropPort(tenancy, port);
  },
};
