import { createHash } from "node:crypto";
import { fixed, name, off, output } from "../../cloud/plugin/fields.mjs";
import { attach, attachment, attachmentFields, splitId } from "./networks.mjs";

const on = { default: true };
const viewLink = (link) => ({
  networkId: link.network,
  ip: link.ip,
  aliasIps: link.alias_ips,
  macAddress: link.mac_address,
});

async function required(api, kind, wanted, message, filter) {
  const item = await api.find(kind, wanted, filter);
  if (!item) throw new Error(message);
  return item;
}

async function createServer(api, inputs, created) {
  const { serverType, networks = [], publicNets: [{ ipv4Enabled = true, ipv6Enabled = true } = {}] = [] } = inputs;
  const { architecture } = await required(api, "server_types", serverType, `server type ${serverType} not found`);
  const noImage = `image ${inputs.image} for architecture ${architecture} not found`;
  const image = await required(api, "images", inputs.image ?? "", noImage, { architecture });
  const keys = await Promise.all(
    (inputs.sshKeys ?? []).map((key) => required(api, "ssh_keys", key, `SSH key not found: ${key}`)),
  );
  const startsLater = networks.length > 0 && !ipv4Enabled && !ipv6Enabled;
  const { id } = await api.create("servers", {
    name: inputs.name,
    server_type: serverType,
    image: image.id,
    location: inputs.location,
    user_data: inputs.userData,
    labels: inputs.labels,
    ssh_keys: keys.map((key) => key.id),
    firewalls: inputs.firewallIds?.map((firewall) => ({ firewall })),
    placement_group: inputs.placementGroupId || undefined,
    public_net: { enable_ipv4: ipv4Enabled, enable_ipv6: ipv6Enabled },
    start_after_create: !startsLater,
  });
  created(id);
  for (const network of networks) await attach(api, "servers", id, network);
  if (startsLater) await api.act("servers", id, "poweron");
  if (inputs.deleteProtection || inputs.rebuildProtection) await protect(api, id, inputs);
  return id;
}

const protect = (api, id, inputs) =>
  api.act("servers", id, "change_protection", { delete: inputs.deleteProtection, rebuild: inputs.rebuildProtection });

async function updateNetworks(api, server, wanted) {
  const fits = (link) => (entry) => attachment(entry).network === link.network && (entry.ip || link.ip) === link.ip;
  for (const link of server.private_net) {
    if (!wanted.some(fits(link))) await api.act("servers", server.id, "detach_from_network", { network: link.network });
  }
  for (const entry of wanted) {
    if (!server.private_net.some((link) => fits(link)(entry))) await attach(api, "servers", server.id, entry);
  }
}

async function updateFirewalls(api, { id, public_net }, wanted) {
  const applied = public_net.firewalls.map((firewall) => firewall.id);
  const subjects = [{ type: "server", server: { id } }];
  for (const firewall of applied.filter((firewall) => !wanted.includes(firewall))) {
    await api.act("firewalls", firewall, "remove_from_resources", { remove_from: subjects });
  }
  for (const firewall of wanted.filter((firewall) => !applied.includes(firewall))) {
    await api.act("firewalls", firewall, "apply_to_resources", { apply_to: subjects });
  }
}

async function updateGroup(api, server, placement_group) {
  if (server.placement_group) {
    if (server.status !== "off") {
      throw new Error("removing a running server from a placement group is currently not supported in the provider");
    }
    await api.act("servers", server.id, "remove_from_placement_group");
  }
  if (placement_group) await api.act("servers", server.id, "add_to_placement_group", { placement_group });
}

export const Server = {
  fields: {
    name,
    serverType: { required: true },
    image: { computed: true, replaces: true, string: true },
    location: { computed: true, replaces: true },
    userData: { replaces: true, stored: (text) => createHash("sha1").update(text).digest("base64") },
    sshKeys: { replaces: true, ordered: true, string: true },
    labels: {},
    publicNets: { keptIfUnset: true, of: { ipv4Enabled: on, ipv6Enabled: on } },
    networks: { keptIfUnset: true, of: { ...attachmentFields, aliasIps: { computed: true }, macAddress: output } },
    firewallIds: { computed: true, number: true },
    placementGroupId: { number: true },
    ...{ keepDisk: off, backups: off, deleteProtection: off, rebuildProtection: off },
    ...{ shutdownBeforeDeletion: off, ignoreRemoteFirewallIds: off, allowDeprecatedImages: {} },
    ...{ ipv4Address: output, ipv6Address: output, ipv6Network: output, status: output, primaryDiskSize: output },
  },
  create: createServer,
  async read(api, id, known) {
    const server = await api.find("servers", id);
    if (!server) return undefined;
    const { ipv4, ipv6, firewalls } = server.public_net;
    const subnetOf = (link) => known.networks.find((entry) => attachment(entry).network === link.network)?.subnetId;
    return {
      name: server.name,
      serverType: server.server_type.name,
      image: server.image.name && known.image !== String(server.image.id) ? server.image.name : String(server.image.id),
      location: server.location.name,
      labels: server.labels,
      status: server.status,
      primaryDiskSize: server.primary_disk_size,
      ipv4Address: ipv4?.ip ?? "",
      ipv6Address: ipv6?.ip.replace("/64", "1") ?? "",
      ipv6Network: ipv6?.ip ?? "<nil>",
      firewallIds: known.ignoreRemoteFirewallIds ? known.firewallIds : firewalls.map((firewall) => firewall.id),
      placementGroupId: server.placement_group?.id,
      deleteProtection: server.protection.delete,
      rebuildProtection: server.protection.rebuild,
      networks:
        known.networks?.length > 0
          ? server.private_net.map((link) => ({ ...viewLink(link), subnetId: subnetOf(link) }))
          : undefined,
    };
  },
  async update(api, id, inputs, changed) {
    if (changed("publicNets")) throw new Error("the stand-in cannot change a server's publicNets");
    const server = await required(api, "servers", id, `server ${id} not found`);
    if (changed("name") || changed("labels")) await api.update("servers", id, inputs);
    if (changed("serverType")) {
      await api.act("servers", id, "poweroff");
      await api.act("servers", id, "change_type", { server_type: inputs.serverType, upgrade_disk: !inputs.keepDisk });
    }
    if (changed("networks")) await updateNetworks(api, server, inputs.networks);
    if (changed("firewallIds")) await updateFirewalls(api, server, inputs.firewallIds);
    if (changed("placementGroupId")) await updateGroup(api, server, inputs.placementGroupId);
    if (changed("deleteProtection") || changed("rebuildProtection")) await protect(api, id, inputs);
  },
  delete: (api, id) => api.remove("servers", id),
};

export const ServerNetwork = {
  fields: { serverId: { ...fixed, number: true }, ...attachmentFields, aliasIps: { default: [] }, macAddress: output },
  async create(api, inputs) {
    await attach(api, "servers", inputs.serverId, inputs);
    return `${inputs.serverId}-${attachment(inputs).network}`;
  },
  async read(api, id) {
    const [serverId, network] = splitId(id);
    const link = (await api.find("servers", serverId))?.private_net.find((link) => link.network === Number(network));
    return link && { serverId, ...viewLink(link) };
  },
  async delete(api, id, { serverId, networkId }) {
    if (await ServerNetwork.read(api, id))
      await api.act("servers", serverId, "detach_from_network", { network: networkId });
  },
};

export const PlacementGroup = {
  fields: { name, type: { required: true }, labels: {}, servers: output },
  create: async (api, { name, type, labels }) => (await api.create("placement_groups", { name, type, labels })).id,
  async read(api, id) {
    const group = await api.find("placement_groups", id);
    return group && { name: group.name, type: group.type, labels: group.labels, servers: group.servers };
  },
  update: (api, id, inputs) => api.update("placement_groups", id, inputs),
  delete: (api, id) => api.remove("placement_groups", id),
};
