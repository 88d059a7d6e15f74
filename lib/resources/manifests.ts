import * as z from "zod";
import { HelmRun, uninstallCharts } from "../cluster/helm";
import {
  applyObjects,
  deleteObjects,
  identityOf,
  missingObjects,
  objectReference,
  type ObjectReference,
  prunable,
  referenceTo,
} from "../cluster/manifests";
import { allOf } from "../cluster/run";
import { awaitVirtualIp } from "../cluster/virtual-ip";
import { isBootstrap, isHelmObject } from "../platform/charts";
import { type Manifest, manifest } from "../spec/kubernetes";
import type { Handler, Results } from "./lifecycle";
import { clusterEntry } from "./registry";
import { joined, nodeSecretList, nodeSpecs } from "./state";

const inputs = z
  .object({
    spec: z.object({
      clusterId: z.string(),
      servers: nodeSpecs,
      /** Which of Helm's jobs are waited for. "bootstrap" is where no other could run yet. */
      helm: z.enum(["all", "bootstrap", "none"]).optional(),
      virtualIp: z.string().optional(),
    }),
    secrets: z.object({ objects: z.array(manifest), servers: nodeSecretList }),
  })
  .transform(({ spec, secrets }) => ({
    clusterId: spec.clusterId,
    helm: spec.helm,
    virtualIp: spec.virtualIp,
    objects: secrets.objects,
    servers: joined(spec.servers, secrets.servers),
  }));
type Inputs = z.infer<typeof inputs>;

const appliedIn = ({ result }: Results): ObjectReference[] =>
  z.object({ applied: z.array(objectReference).default([]) }).parse(result).applied;

const isAwaited = (object: Manifest, helm: Inputs["helm"]): boolean =>
  isHelmObject(object) && (helm === "all" || (helm === "bootstrap" && isBootstrap(object)));

/** Applies objects, and prunes those that it applied before and that are no longer wanted. */
export const manifests: Handler<Inputs> = {
  inputs,
  async converge(run, { inputs: { clusterId, objects, helm, virtualIp }, results }) {
    const wanted = objects.map(referenceTo);
    // An object that has moved to another add-on is wanted too.
    const identities = clusterEntry(clusterId).applied;
    for (const object of wanted) identities.add(identityOf(object));
    const kubectl = await clusterEntry(clusterId).api(run).kubectl();
    const unwanted = await prunable(kubectl, appliedIn(results), identities);
    // An apply that fails may have made any of them.
    results.result = { applied: [...wanted, ...unwanted] };
    const installs = objects.filter((object) => isAwaited(object, helm)).map((one) => new HelmRun(run, kubectl, one));
    await allOf(installs.map((install) => install.note()));
    await applyObjects(run, kubectl, objects);
    if (virtualIp !== undefined) await awaitVirtualIp(run, kubectl, virtualIp);
    await allOf(installs.map((install) => install.finish(kubectl.server.timeouts.ready)));
    if (helm === "all") await uninstallCharts(run, kubectl, unwanted);
    await deleteObjects(run, kubectl, unwanted);
    results.result = { applied: wanted };
  },
  async drift(run, { clusterId, servers }, results) {
    clusterEntry(clusterId).setServers(servers, "state");
    const missing = await missingObjects(await clusterEntry(clusterId).api(run).kubectl(), appliedIn(results));
    return missing ? "Some of the objects in `manifests` were deleted." : undefined;
  },
  async remove(run, { clusterId, helm }, results) {
    // In a destroy the objects go with the cluster, and a CNI or controller among them is needed to the end.
    const entry = clusterEntry(clusterId);
    if (!entry.wanted) return;
    const kubectl = await entry.api(run).kubectl();
    // Where this resource is being replaced, its successor has just applied the same objects.
    const unwanted = await prunable(kubectl, appliedIn(results), entry.applied);
    if (helm === "all") await uninstallCharts(run, kubectl, unwanted);
    await deleteObjects(run, kubectl, unwanted);
  },
};
