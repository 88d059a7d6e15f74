/**
 * What a worker pool takes in a stack's state, for each of its workers: all of its resources, with their secrets
 * encrypted. `kiB` is as compact JSON, and `indentedKiB` as a `file://` backend lays it out.
 */
export function stateOfPool(resources, pool) {
  const isPool = (urn = "") => urn.endsWith(`:WorkerPool::${pool}`);
  const own = resources.filter(({ urn, parent }) => isPool(urn) || isPool(parent));
  const workers = own.filter(({ type }) => type.endsWith(":Agent")).length;
  const size = (indent) =>
    Buffer.byteLength(JSON.stringify({ checkpoint: { latest: { resources: own } } }, null, indent)) / 1024 / workers;
  return { kiB: size(0), indentedKiB: size(4) };
}
