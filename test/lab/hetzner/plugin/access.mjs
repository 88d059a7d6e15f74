// Who gets in: SSH keys and firewalls.
import { isDeepStrictEqual } from "node:util";
import { fixed, name, output } from "../../cloud/plugin/fields.mjs";

export const SshKey = {
  fields: { name, publicKey: fixed, labels: {}, fingerprint: output },
  create: async (api, { name, publicKey, labels }) =>
    (await api.create("ssh_keys", { name, public_key: publicKey, labels })).id,
  async read(api, id) {
    const key = await api.find("ssh_keys", id);
    return key && { name: key.name, publicKey: key.public_key, labels: key.labels, fingerprint: key.fingerprint };
  },
  update: (api, id, inputs) => api.update("ssh_keys", id, inputs),
  delete: (api, id) => api.remove("ssh_keys", id),
};

const withLength = (address) => (address.includes("/") ? address : `${address}/${address.includes(":") ? 128 : 32}`);

const rulesOf = ({ rules = [] }) =>
  rules.map(({ sourceIps, destinationIps, port, ...rule }) => ({
    ...rule,
    port: port || undefined,
    source_ips: sourceIps?.map(withLength),
    destination_ips: destinationIps?.map(withLength),
  }));

const subjectsOf = ({ applyTos = [] }) =>
  applyTos.map(({ server, labelSelector }) =>
    server
      ? { type: "server", server: { id: server } }
      : { type: "label_selector", label_selector: { selector: labelSelector } },
  );

const without = (items, others) => items.filter((item) => !others.some((other) => isDeepStrictEqual(item, other)));

export const Firewall = {
  fields: {
    name,
    labels: { computed: true },
    applyTos: { computed: true, of: { server: { number: true, computed: true }, labelSelector: { computed: true } } },
    rules: {
      of: {
        ...{ direction: { required: true }, protocol: { required: true }, port: { string: true }, description: {} },
        ...{ sourceIps: {}, destinationIps: {} },
      },
    },
  },
  async create(api, inputs) {
    const { name, labels } = inputs;
    return (await api.create("firewalls", { name, labels, rules: rulesOf(inputs), apply_to: subjectsOf(inputs) })).id;
  },
  async read(api, id, known) {
    const firewall = await api.find("firewalls", id);
    if (!firewall) return undefined;
    // An address that was given without a length stays as it was given.
    const given = (known.rules ?? []).flatMap((rule) => [...(rule.sourceIps ?? []), ...(rule.destinationIps ?? [])]);
    const asGiven = (range) =>
      given.includes(range) ? range : (given.find((address) => withLength(address) === range) ?? range);
    return {
      name: firewall.name,
      labels: firewall.labels,
      applyTos: firewall.applied_to.map(({ server, label_selector }) => ({
        server: server?.id ?? 0,
        labelSelector: label_selector?.selector ?? "",
      })),
      rules: firewall.rules.map(({ source_ips, destination_ips, port, description, ...rule }) => ({
        ...{ ...rule, port: port ?? "", description: description ?? "" },
        ...{ sourceIps: source_ips.map(asGiven), destinationIps: destination_ips.map(asGiven) },
      })),
    };
  },
  async update(api, id, inputs, changed, state) {
    await api.update("firewalls", id, inputs);
    if (changed("rules")) await api.act("firewalls", id, "set_rules", { rules: rulesOf(inputs) });
    if (!changed("applyTos")) return;
    await api.act("firewalls", id, "remove_from_resources", {
      remove_from: without(subjectsOf(state), subjectsOf(inputs)),
    });
    await api.act("firewalls", id, "apply_to_resources", { apply_to: without(subjectsOf(inputs), subjectsOf(state)) });
  },
  async delete(api, id) {
    const remove_from = (await api.find("firewalls", id))?.applied_to ?? [];
    if (remove_from.length > 0) await api.act("firewalls", id, "remove_from_resources", { remove_from });
    await api.remove("firewalls", id);
  },
};
