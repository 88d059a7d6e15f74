// A container's variables, from its pod's spec and the Secrets and ConfigMaps that this names.

async function dataOf(api, namespace, kind, { name, optional }) {
  const object = await api.find(`/api/v1/namespaces/${namespace}/${kind}s/${name}`);
  if (!object && !optional) throw new Error(`${kind} "${name}" not found`);
  const decode = (value) => (kind === "secret" ? Buffer.from(value, "base64").toString() : value);
  return Object.fromEntries(Object.entries(object?.data ?? {}).map(([key, value]) => [key, decode(value)]));
}

async function valueFrom(api, pod, { secretKeyRef, configMapKeyRef, fieldRef }) {
  if (fieldRef) return fieldRef.fieldPath.split(".").reduce((object, key) => object?.[key], pod) ?? "";
  const reference = secretKeyRef ?? configMapKeyRef;
  if (!reference) return "";
  const { namespace } = pod.metadata;
  const value = (await dataOf(api, namespace, secretKeyRef ? "secret" : "configmap", reference))[reference.key];
  if (value !== undefined || reference.optional) return value;
  throw new Error(
    `couldn't find key ${reference.key} in ${secretKeyRef ? "Secret" : "ConfigMap"} ${namespace}/${reference.name}`,
  );
}

export const expand = (text, env) =>
  text.replace(/\$\$|\$\((\w+)\)/g, (whole, name) => (name ? (env[name] ?? whole) : "$"));

export async function environmentOf(api, pod, container) {
  const env = {};
  for (const { prefix = "", secretRef, configMapRef } of container.envFrom ?? []) {
    const data = await dataOf(
      api,
      pod.metadata.namespace,
      secretRef ? "secret" : "configmap",
      secretRef ?? configMapRef,
    );
    for (const [key, value] of Object.entries(data)) env[prefix + key] = value;
  }
  for (const { name, value = "", valueFrom: source } of container.env ?? []) {
    env[name] = source ? ((await valueFrom(api, pod, source)) ?? env[name]) : expand(value, env);
  }
  return env;
}
