// A container has no file system of its own here. It is handed the content of its Secret and ConfigMap volumes.
import { posix } from "node:path";

async function contentOf(api, namespace, { secret, configMap }) {
  const source = secret ?? configMap;
  if (!source) return [];
  const name = source.secretName ?? source.name;
  const object = await api.find(`/api/v1/namespaces/${namespace}/${secret ? "secrets" : "configmaps"}/${name}`);
  const data = object?.data ?? {};
  const items = source.items ?? Object.keys(data).map((key) => ({ key, path: key }));
  // The pod stays in ContainerCreating.
  if (!source.optional && (!object || items.some(({ key }) => !(key in data)))) {
    throw Object.assign(new Error(`MountVolume.SetUp failed for ${name}`), { isMount: true });
  }
  const encode = (value) => (secret ? value : Buffer.from(value).toString("base64"));
  return items.filter(({ key }) => key in data).map(({ key, path }) => [path, encode(data[key])]);
}

/** Each file's path in the container, with its content in base64. */
export async function filesOf(api, pod, container) {
  const files = {};
  for (const { name, mountPath, subPath } of container.volumeMounts ?? []) {
    const volume = pod.spec.volumes.find((volume) => volume.name === name);
    for (const [path, content] of await contentOf(api, pod.metadata.namespace, volume)) {
      if (!subPath) files[posix.join(mountPath, path)] = content;
      else if (subPath === path) files[mountPath] = content;
    }
  }
  return files;
}
