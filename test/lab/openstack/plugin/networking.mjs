import { fixed, name, off } from "../../cloud/plugin/fields.mjs";
import { computed, local, orGone, record, resource, settled, whileInUse } from "./resource.mjs";

const neutron = (title, path, description) => record("network", `networking_${title}`, path, description);
const labelled = { name, description: {}, tags: {} };

export const Network = neutron("network", "networks", {
  fields: { ...labelled, adminStateUp: computed, mtu: computed, portSecurityEnabled: computed },
});

export const Subnet = neutron("subnet", "subnets", {
  fields: {
    ...{ ...labelled, networkId: fixed, cidr: settled, ipVersion: { default: 4, replaces: true }, gatewayIp: computed },
    ...{ enableDhcp: { default: true }, dnsNameservers: { ordered: true, empty: [] }, allocationPools: computed },
    noGateway: { ...off, ...local },
  },
  body: (_, { noGateway }, changed) => changed("noGateway") && noGateway && { gateway_ip: null },
});

export const Router = neutron("router", "routers", {
  fields: {
    ...{ ...labelled, adminStateUp: computed, externalNetworkId: { ...computed, ...local } },
    ...{ enableSnat: { ...computed, ...local }, externalFixedIps: { output: true, ...local } },
  },
  body: (_, { externalNetworkId: network_id, enableSnat: enable_snat }, changed) =>
    network_id &&
    (changed("externalNetworkId") || changed("enableSnat")) && { external_gateway_info: { network_id, enable_snat } },
  state: (_, { external_gateway_info: info }) => ({
    ...{ externalNetworkId: info?.network_id ?? "", enableSnat: info?.enable_snat ?? false },
    externalFixedIps: (info?.external_fixed_ips ?? []).map(({ ip_address }) => ({ ipAddress: ip_address })),
  }),
});

export const RouterInterface = resource("network", "networking_router_interface", {
  fields: { routerId: fixed, subnetId: settled, portId: settled, forceDestroy: off },
  create: async (send, { routerId, subnetId, portId }) =>
    (await send("PUT", `routers/${routerId}/add_router_interface`, { subnet_id: subnetId, port_id: portId })).port_id,
  async read(send, id) {
    const { port } = (await send("GET", `ports/${id}`).catch(orGone)) ?? {};
    return port && { routerId: port.device_id, portId: id, subnetId: port.fixed_ips[0].subnet_id };
  },
  delete: (send, id, { routerId }) =>
    whileInUse(() => send("PUT", `routers/${routerId}/remove_router_interface`, { port_id: id })),
});

export const Port = neutron("port", "ports", {
  fields: {
    ...{ ...labelled, networkId: fixed, adminStateUp: computed, portSecurityEnabled: computed },
    ...{ macAddress: { output: true }, deviceId: { output: true }, deviceOwner: { output: true } },
    ...{
      securityGroupIds: local,
      noSecurityGroups: local,
      allSecurityGroupIds: { output: true, key: "security_groups" },
    },
    ...{
      fixedIps: { ...local, of: { subnetId: { required: true }, ipAddress: {} } },
      allFixedIps: { output: true, ...local },
    },
    allowedAddressPairs: { ...local, of: { ipAddress: { required: true }, macAddress: {} } },
  },
  body(_, { securityGroupIds: groups = [], noSecurityGroups, fixedIps, allowedAddressPairs: pairs = [] }, changed) {
    if (noSecurityGroups && groups.length > 0)
      throw new Error("Cannot have both no_security_groups and security_group_ids set");
    // At creation an empty list is left out, and Neutron then applies the default group.
    const isNew = changed("networkId");
    const setsGroups = isNew
      ? noSecurityGroups || groups.length > 0
      : changed("securityGroupIds") || changed("noSecurityGroups");
    return {
      security_groups: setsGroups ? groups : undefined,
      fixed_ips: changed("fixedIps")
        ? fixedIps?.map(({ subnetId, ipAddress }) => ({ subnet_id: subnetId, ip_address: ipAddress }))
        : undefined,
      allowed_address_pairs: pairs.map(({ ipAddress, macAddress }) => ({
        ip_address: ipAddress,
        mac_address: macAddress,
      })),
    };
  },
  state: (_, port) => ({ allFixedIps: port.fixed_ips.map(({ ip_address }) => ip_address) }),
});

export const SecGroup = neutron("secgroup", "security-groups", {
  fields: { ...labelled, description: computed, deleteDefaultRules: { replaces: true, ...local } },
  async created(send, group, { deleteDefaultRules }) {
    for (const { id } of deleteDefaultRules ? group.security_group_rules : [])
      await send("DELETE", `security-group-rules/${id}`);
  },
});

export const SecGroupRule = neutron("secgroup_rule", "security-group-rules", {
  fields: {
    ...{
      securityGroupId: fixed,
      direction: fixed,
      ethertype: fixed,
      description: { replaces: true },
      protocol: settled,
    },
    ...{ portRangeMin: settled, portRangeMax: settled, remoteGroupId: settled, remoteIpPrefix: settled },
  },
  // Go leaves a zero out of the request, and reads a null as one.
  body: (_, { portRangeMin, portRangeMax }) => ({
    port_range_min: portRangeMin || undefined,
    port_range_max: portRangeMax || undefined,
  }),
  state: (_, rule) => ({ portRangeMin: rule.port_range_min ?? 0, portRangeMax: rule.port_range_max ?? 0 }),
});

export const FloatingIp = neutron("floatingip", "floatingips", {
  fields: {
    ...{ description: {}, tags: {}, pool: { ...fixed, ...local }, portId: computed },
    ...{ address: { output: true, key: "floating_ip_address" }, fixedIp: { ...computed, key: "fixed_ip_address" } },
  },
  // The pool is a name, and never an id.
  async body(send, { pool }, changed) {
    if (!changed("pool")) return {};
    const { networks } = await send("GET", `networks?name=${encodeURIComponent(pool)}`);
    if (networks.length === 0) throw new Error(`No network found with name: ${pool}`);
    return { floating_network_id: networks[0].id };
  },
});

const associate = (send, id, port_id) => send("PUT", `floatingips/${id}`, { floatingip: { port_id } });

export const FloatingIpAssociate = resource("network", "networking_floatingip_associate", {
  fields: { floatingIp: fixed, portId: { required: true }, fixedIp: computed },
  async create(send, { floatingIp, portId }) {
    const { floatingips } = await send("GET", `floatingips?floating_ip_address=${encodeURIComponent(floatingIp)}`);
    if (floatingips.length === 0)
      throw new Error(`there are no openstack_networking_floatingip_v2 with ${floatingIp} IP`);
    return (await associate(send, floatingips[0].id, portId)).floatingip.id;
  },
  async read(send, id) {
    const { floatingip: found } = (await send("GET", `floatingips/${id}`).catch(orGone)) ?? {};
    return (
      found && {
        floatingIp: found.floating_ip_address,
        portId: found.port_id ?? "",
        fixedIp: found.fixed_ip_address ?? "",
      }
    );
  },
  update: (send, id, { portId }) => associate(send, id, portId),
  delete: (send, id) => associate(send, id, null),
});
