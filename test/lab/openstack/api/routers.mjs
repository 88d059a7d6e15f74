// Neutron's routers and floating IPs.
import { overlap } from "./addresses.mjs";
import { common, dropPort, isExternal, networkOf, portOf, ports, subnetOf } from "./networks.mjs";
import { refuse } from "./refusal.mjs";

const interfaces = (tenancy) => tenancy.ports.filter(({ device_owner }) => device_owner === "network:router_interface");
const subnetIdOf = (port) => port.fixed_ips[0]?.subnet_id;

export const routerOf = (tenancy, subnetId) =>
  tenancy.find("routers", interfaces(tenancy).find((port) => subnetIdOf(port) === subnetId)?.device_id);

function checkExternal(tenancy, id, what) {
  if (!isExternal(tenancy, id))
    refuse(
      400,
      `Bad ${what} request: Network ${networkOf(tenancy, id).id} is not a valid external network.`,
      "BadRequest",
    );
}

function checkGateway(tenancy, info) {
  if (!info?.network_id) return;
  checkExternal(tenancy, info.network_id, "router");
  const reserved = ["enable_snat", "external_fixed_ips"].find((key) => key in info);
  if (reserved)
    refuse(403, `rule:create_router:external_gateway_info:${reserved} is disallowed by policy`, "PolicyNotAuthorized");
}

function setGateway(tenancy, router, info) {
  if (!info?.network_id) {
    if (tenancy.floatingips.some(({ router_id }) => router_id === router.id)) {
      refuse(
        409,
        `Gateway cannot be updated for router ${router.id}, since a gateway is required by one or more floating IPs.`,
        "RouterExternalGatewayInUseByFloatingIp",
      );
    }
    router.external_gateway_info = null;
    return;
  }
  const external_fixed_ips = [{ ip_address: tenancy.site.lease(tenancy, router.id) }];
  router.external_gateway_info = { network_id: info.network_id, enable_snat: true, external_fixed_ips };
}

export const routers = {
  accepts: "name description admin_state_up external_gateway_info",
  changes: "name description admin_state_up external_gateway_info",
  create(tenancy, body) {
    checkGateway(tenancy, body.external_gateway_info);
    const router = tenancy.add("routers", { ...common, status: "ACTIVE", admin_state_up: true, routes: [], ...body });
    setGateway(tenancy, router, body.external_gateway_info);
    return router;
  },
  update(tenancy, router, { external_gateway_info: info, ...rest }) {
    checkGateway(tenancy, info);
    if (info !== undefined) setGateway(tenancy, router, info);
    Object.assign(router, rest);
  },
  remove(tenancy, { id }) {
    if (interfaces(tenancy).some(({ device_id }) => device_id === id))
      refuse(409, `Router ${id} still has ports`, "RouterInUse");
  },

  add_router_interface(tenancy, { id }, { subnet_id, port_id }) {
    if (!subnet_id === !port_id)
      refuse(400, "Bad router request: Either subnet_id or port_id must be specified.", "BadRequest");
    const subnet = subnetOf(tenancy, subnet_id ?? subnetIdOf(portOf(tenancy, port_id)));
    if (!subnet.gateway_ip)
      refuse(400, "Bad router request: Subnet for router interface must have a gateway IP.", "BadRequest");
    for (const other of interfaces(tenancy)
      .filter(({ device_id }) => device_id === id)
      .map((port) => subnetOf(tenancy, subnetIdOf(port)))) {
      if (other === subnet)
        refuse(400, `Bad router request: Router already has a port on subnet ${subnet.id}.`, "BadRequest");
      if (overlap(other.cidr, subnet.cidr)) {
        refuse(
          400,
          `Bad router request: Cidr ${subnet.cidr} of subnet ${subnet.id} overlaps with cidr ${other.cidr} of subnet ${other.id}.`,
          "BadRequest",
        );
      }
    }
    const owner = { device_id: id, device_owner: "network:router_interface" };
    const port = port_id
      ? Object.assign(portOf(tenancy, port_id), owner)
      : ports.create(tenancy, {
          ...owner,
          network_id: subnet.network_id,
          fixed_ips: [{ subnet_id, ip_address: subnet.gateway_ip }],
        });
    return { id, subnet_id: subnet.id, port_id: port.id };
  },

  remove_router_interface(tenancy, { id }, { subnet_id, port_id }) {
    const port = interfaces(tenancy).find(
      (port) => port.device_id === id && (port_id ? port.id === port_id : subnetIdOf(port) === subnet_id),
    );
    if (!port)
      refuse(404, `Router ${id} does not have an interface with id ${port_id ?? subnet_id}`, "RouterInterfaceNotFound");
    if (
      tenancy.floatingips.some(
        (floating) => floating.port_id && subnetIdOf(portOf(tenancy, floating.port_id)) === subnetIdOf(port),
      )
    ) {
      refuse(
        409,
        `Router interface for subnet ${subnetIdOf(port)} on router ${id} cannot be deleted, as it is required by one or more floating IPs.`,
        "RouterInterfaceInUseByFloatingIP",
      );
    }
    dropPort(tenancy, port);
    return { id, subnet_id: subnetIdOf(port), port_id: port.id };
  },
};

function association(tenancy, { id, floating_network_id }, port_id) {
  if (!port_id) return { port_id: null, fixed_ip_address: null, router_id: null };
  const [fixed] = portOf(tenancy, port_id).fixed_ips;
  if (!fixed)
    refuse(
      400,
      `Bad floatingip request: Cannot add floating IP to port ${port_id} that has no fixed IPv4 addresses.`,
      "BadRequest",
    );
  const router = routerOf(tenancy, fixed.subnet_id);
  if (!router?.external_gateway_info) {
    refuse(
      404,
      `External network ${floating_network_id} is not reachable from subnet ${fixed.subnet_id}.  Therefore, cannot associate Port ${port_id} with a Floating IP.`,
      "ExternalGatewayForFloatingIPNotFound",
    );
  }
  if (tenancy.floatingips.some((other) => other.port_id === port_id && other.id !== id)) {
    refuse(
      409,
      `Cannot associate floating IP with port ${port_id} using fixed IP ${fixed.ip_address}, as that fixed IP already has a floating IP on external network ${floating_network_id}.`,
      "FloatingIPPortAlreadyAssociated",
    );
  }
  return { port_id, fixed_ip_address: fixed.ip_address, router_id: router.id };
}

export const floatingips = {
  accepts: "description floating_network_id port_id fixed_ip_address",
  changes: "description port_id fixed_ip_address",
  view: (_, floating) => ({ ...floating, status: floating.port_id ? "ACTIVE" : "DOWN" }),
  create(tenancy, body) {
    checkExternal(tenancy, body.floating_network_id, "floatingip");
    const floating = tenancy.add("floatingips", {
      description: "",
      tags: [],
      ...body,
      ...association(tenancy, body, body.port_id),
    });
    return Object.assign(floating, { floating_ip_address: tenancy.site.lease(tenancy, floating.id) });
  },
  update: (tenancy, floating, body) =>
    Object.assign(floating, body, "port_id" in body && association(tenancy, floating, body.port_id)),
};
