import { createHash } from "node:crypto";
import { retry } from "./client.mjs";
import { fixed, name, off, output } from "../../cloud/plugin/fields.mjs";
import { attach, attachment, attachmentFields, splitId } from "./networks.mjs";

const kind = "load_balancers";
const count = { required: true, number: true };

export const LoadBalancer = {
  fields: {
    name,
    loadBalancerType: { required: true },
    location: { computed: true, replaces: true },
    networkZone: { computed: true, replaces: true },
    algorithm: { computed: true, of: { type: { computed: true } } },
    labels: { computed: true },
    deleteProtection: off,
    ...{ ipv4: output, ipv6: output, networkId: output, networkIp: output },
  },
  async create(api, { name, loadBalancerType, location, networkZone, algorithm, labels, deleteProtection }) {
    const place = { location, network_zone: networkZone };
    const { id } = await api.create(kind, { name, load_balancer_type: loadBalancerType, ...place, algorithm, labels });
    if (deleteProtection) await api.act(kind, id, "change_protection", { delete: true });
    return id;
  },
  async read(api, id) {
    const balancer = await api.find(kind, id);
    if (!balancer) return undefined;
    const { name, labels, algorithm, location, public_net, private_net } = balancer;
    return {
      ...{ name, labels, algorithm, location: location.name, networkZone: location.network_zone },
      ...{ ipv4: public_net.ipv4.ip, ipv6: public_net.ipv6.ip },
      ...{ networkId: private_net[0]?.network, networkIp: private_net[0]?.ip },
      loadBalancerType: balancer.load_balancer_type.name,
      deleteProtection: balancer.protection.delete,
    };
  },
  async update(api, id, inputs, changed) {
    await api.update(kind, id, inputs);
    if (changed("loadBalancerType"))
      await api.act(kind, id, "change_type", { load_balancer_type: inputs.loadBalancerType });
    if (changed("algorithm")) await api.act(kind, id, "change_algorithm", inputs.algorithm);
    if (changed("deleteProtection")) await api.act(kind, id, "change_protection", { delete: inputs.deleteProtection });
  },
  delete: (api, id) => api.remove(kind, id),
};

const setPublicInterface = (api, _, { loadBalancerId, enablePublicInterface }) =>
  api.act(kind, loadBalancerId, `${enablePublicInterface ? "enable" : "disable"}_public_interface`);

export const LoadBalancerNetwork = {
  fields: { loadBalancerId: { ...fixed, number: true }, ...attachmentFields, enablePublicInterface: { default: true } },
  async create(api, inputs) {
    await attach(api, kind, inputs.loadBalancerId, inputs);
    if (!inputs.enablePublicInterface) await setPublicInterface(api, undefined, inputs);
    return `${inputs.loadBalancerId}-${attachment(inputs).network}`;
  },
  async read(api, id) {
    const [loadBalancerId, network] = splitId(id);
    const balancer = await api.find(kind, loadBalancerId);
    const link = balancer?.private_net.find((link) => link.network === Number(network));
    return (
      link && {
        loadBalancerId,
        networkId: link.network,
        ip: link.ip,
        enablePublicInterface: balancer.public_net.enabled,
      }
    );
  },
  update: setPublicInterface,
  delete: (api, _, { loadBalancerId, networkId }) =>
    api.act(kind, loadBalancerId, "detach_from_network", { network: networkId }),
};

const serviceOf = ({ protocol, listenPort, destinationPort, proxyprotocol, healthCheck }) => ({
  protocol,
  listen_port: listenPort ?? { http: 80, https: 443 }[protocol],
  destination_port: destinationPort ?? { http: 80, https: 80 }[protocol],
  proxyprotocol,
  health_check: healthCheck,
});

export const LoadBalancerService = {
  fields: {
    loadBalancerId: { ...fixed, string: true },
    protocol: fixed,
    listenPort: { number: true, computed: true, replaces: true },
    destinationPort: { number: true, computed: true },
    proxyprotocol: { computed: true },
    healthCheck: {
      computed: true,
      of: { protocol: { required: true }, port: count, interval: count, timeout: count, retries: count, http: {} },
    },
  },
  async create(api, inputs) {
    await api.act(kind, inputs.loadBalancerId, "add_service", serviceOf(inputs));
    return `${inputs.loadBalancerId}__${serviceOf(inputs).listen_port}`;
  },
  async read(api, id) {
    const [balancer, port] = splitId(id);
    const service = (await api.find(kind, balancer))?.services.find(({ listen_port }) => listen_port === Number(port));
    if (!service) return undefined;
    const { protocol, proxyprotocol, listen_port: listenPort, destination_port: destinationPort } = service;
    return {
      loadBalancerId: String(balancer),
      protocol,
      proxyprotocol,
      listenPort,
      destinationPort,
      healthCheck: service.health_check,
    };
  },
  update: (api, _, inputs) => api.act(kind, inputs.loadBalancerId, "update_service", serviceOf(inputs)),
  delete: (api, _, { loadBalancerId, listenPort }) =>
    api.act(kind, loadBalancerId, "delete_service", { listen_port: listenPort }),
};

const targetOf = ({ type, serverId, labelSelector, usePrivateIp }) => ({
  type,
  server: serverId && { id: serverId },
  label_selector: labelSelector && { selector: labelSelector },
  use_private_ip: usePrivateIp,
});

export const LoadBalancerTarget = {
  fields: {
    type: { required: true },
    loadBalancerId: { ...fixed, number: true },
    serverId: { number: true, replaces: true },
    labelSelector: { replaces: true },
    usePrivateIp: { computed: true },
  },
  async create(api, inputs) {
    const { loadBalancerId, serverId, labelSelector } = inputs;
    const early = ({ code }) => code === "load_balancer_not_attached_to_network";
    await retry(5, early, () => api.act(kind, loadBalancerId, "add_target", targetOf(inputs))).catch((error) => {
      if (error.code !== "target_already_defined") throw error;
    });
    if (serverId) return `lb-srv-tgt-${serverId}-${loadBalancerId}`;
    return `lb-label-selector-tgt-${createHash("sha256").update(labelSelector).digest("hex")}-${loadBalancerId}`;
  },
  async read(api, _, { loadBalancerId, serverId, labelSelector }) {
    const target = (await api.find(kind, loadBalancerId))?.targets.find(({ server, label_selector }) =>
      serverId ? server?.id === serverId : label_selector?.selector === labelSelector,
    );
    return target && { type: target.type, usePrivateIp: target.use_private_ip };
  },
  async update(api, id, inputs, _, state) {
    await LoadBalancerTarget.delete(api, id, state);
    await LoadBalancerTarget.create(api, inputs);
  },
  delete: (api, _, state) => api.act(kind, state.loadBalancerId, "remove_target", targetOf(state)),
};
