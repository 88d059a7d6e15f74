import { z } from "zod";
import {
  applyObjects,
  deleteObjects,
  identityOf,
  missingObjects,
  objectReference,
  type ObjectReference,
  referenceTo,
} from "../cluster/manifests";
import { manifest } from "../spec/kubernetes";
import type { Handler, Results } from "./lifecycle";
import { clusterEntry } from "./registry";
import { joined, nodeSecretList, nodeSpecs } from "./state";

const inputs = z
  .object({
    spec: z.object({ clusterId: z.string(), servers: nodeSpecs }),
    secrets: z.object({ objects: z.array(manifest), servers: nodeSecretList }),
  })
  .transform(({ spec, secrets }) => ({
    clusterId: spec.clusterId,
    objects: secrets.objects,
    servers: joined(spec.servers, secrets.servers),
  }));
type Inputs = z.infer<typeof inputs>;

const appliedIn = ({ result }: Results): ObjectReference[] =>
  z.object({ applied: z.array(objectReference).default([]) }).parse(result).applied;

/** Applies objects, and prunes those that it applied before and that are no longer wanted. */
export const manifests: Handler<Inputs> = {
  inputs,
  async converge(run, { inputs: { clusterId, objects }, results }) {
    const wanted = objects.map(referenceTo);
    const identities = new Set(wanted.map(identityOf));
    const unwanted = appliedIn(results).filter((object) => !identities.has(identityOf(object)));
    const kubectl = await clusterEntry(clusterId).api(run).kubectl();
    // An apply that fails may have made any of them.
    results.result = { applied: [...wanted, ...unwanted] };
    for (const identity of identities) clusterEntry(clusterId).applied.add(identity);
    await applyObjects(run, kubectl, objects);
    await deleteObjects(run, kubectl, unwanted);
    results.result = { applied: wanted };
  },
  async drift(run, { clusterId, servers }, results) {
    clusterEntry(clusterId).setServers(servers, "state");
    const missing = await missingObjects(await clusterEntry(clusterId).api(run).kubectl(), appliedIn(results));
    return missing ? "Some of the objects in `manifests` were deleted." : undefined;
  },
  async remove(run, { clusterId }, results) {
    // In a destroy the objects go with the cluster, and a CNI or controller among them is needed to the end.
    const entry = clusterEntry(clusterId);
    // Where this resource is being replaced, its successor has just applied the same objects.
    const unwanted = appliedIn(results).filter((object) => !entry.applied.has(identityOf(object)));
    if (entry.wanted) await deleteObjects(run, await entry.api(run).kubectl(), unwanted);
  },
};
