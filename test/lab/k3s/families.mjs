// Pods, Services and the node must agree on IPv4 and IPv6, after pkg/agent/run.go upstream.
const familiesOf = (list) => [...new Set(list.map((item) => (item.includes(":") ? 6 : 4)))];

export function requireSameFamilies(critical, identity) {
  const [pods, services] = ["cluster-cidr", "service-cidr"].map((key) => critical[key].split(","));
  const refuse = (key, values) => {
    throw new Error(
      `cluster-cidr: [${pods.join(" ")}] and ${key}: [${values.join(" ")}], ` +
        "must share the same IP version (IPv4, IPv6 or dual-stack)",
    );
  };
  if (String(familiesOf(pods)) !== String(familiesOf(services))) refuse("service-cidr", services);
  const nodes = familiesOf(identity.internal);
  if (!familiesOf(pods).every((family) => nodes.includes(family))) refuse("node-ip", identity.internal);
}
