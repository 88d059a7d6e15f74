import { retry } from "./client.mjs";
import { fixed, name, off, output } from "../../cloud/plugin/fields.mjs";

/** The two halves of an id such as `123-10.0.0.0/24`. */
export function splitId(id) {
  const [, owner, rest] = id.match(/^(\d+)(?:-|__)(.+)$/) ?? [];
  if (!owner) throw new Error(`invalid id: ${id}`);
  return [Number(owner), rest];
}

export const attachmentFields = {
  networkId: { number: true, computed: true, replaces: true },
  subnetId: { replaces: true },
  ip: { computed: true, replaces: true },
};

/** The body of an `attach_to_network`. */
export function attachment({ networkId, subnetId, ip, aliasIps }) {
  if (!networkId && !subnetId) throw new Error("must specify either network_id or subnet_id");
  const [network, ip_range] = subnetId ? splitId(subnetId) : [networkId];
  return { network, ip_range, ip: ip || undefined, alias_ips: aliasIps };
}

export const attach = (api, kind, id, inputs) =>
  retry(
    5,
    ({ code }) => code === "no_subnet_available",
    () => api.act(kind, id, "attach_to_network", attachment(inputs)),
  );

export const Network = {
  fields: { name, ipRange: fixed, labels: {}, deleteProtection: off, exposeRoutesToVswitch: off },
  async create(api, { name, ipRange, labels, deleteProtection }) {
    const { id } = await api.create("networks", { name, ip_range: ipRange, labels });
    if (deleteProtection) await api.act("networks", id, "change_protection", { delete: true });
    return id;
  },
  async read(api, id) {
    const network = await api.find("networks", id);
    return (
      network && {
        name: network.name,
        ipRange: network.ip_range,
        labels: network.labels,
        deleteProtection: network.protection.delete,
      }
    );
  },
  async update(api, id, inputs, changed) {
    await api.update("networks", id, inputs);
    if (changed("deleteProtection"))
      await api.act("networks", id, "change_protection", { delete: inputs.deleteProtection });
  },
  delete: (api, id) => api.remove("networks", id),
};

export const NetworkSubnet = {
  fields: { networkId: { ...fixed, number: true }, type: fixed, networkZone: fixed, ipRange: fixed, gateway: output },
  async create(api, { networkId, type, networkZone, ipRange }) {
    await api.act("networks", networkId, "add_subnet", { type, network_zone: networkZone, ip_range: ipRange });
    return `${networkId}-${ipRange}`;
  },
  async read(api, id) {
    const [networkId, ipRange] = splitId(id);
    const subnet = (await api.find("networks", networkId))?.subnets.find(({ ip_range }) => ip_range === ipRange);
    return (
      subnet && { networkId, ipRange, type: subnet.type, networkZone: subnet.network_zone, gateway: subnet.gateway }
    );
  },
  // The provider takes a subnet that stays in use to be going with its network, and forgets it.
  async delete(api, id) {
    const [networkId, ip_range] = splitId(id);
    const inUse = ({ message }) => message.includes("servers are attached");
    await retry(50, inUse, () => api.act("networks", networkId, "delete_subnet", { ip_range })).catch((error) => {
      if (!inUse(error)) throw error;
    });
  },
};

export const NetworkRoute = {
  fields: { networkId: { ...fixed, number: true }, destination: fixed, gateway: fixed },
  async create(api, { networkId, destination, gateway }) {
    await api.act("networks", networkId, "add_route", { destination, gateway });
    return `${networkId}-${destination}`;
  },
  async read(api, id) {
    const [networkId, destination] = splitId(id);
    const route = (await api.find("networks", networkId))?.routes.find((route) => route.destination === destination);
    return route && { networkId, ...route };
  },
  delete: (api, _, { networkId, destination, gateway }) =>
    api.act("networks", networkId, "delete_route", { destination, gateway }),
};
