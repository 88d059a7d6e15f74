import * as z from "zod";
import { piped } from "../host/shell";
import type { Manifest } from "../spec/kubernetes";
import { isRecord } from "../spec/parse";
import { isPassing, type Kubectl } from "./kubectl";
import type { Run } from "./run";

export const objectReference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), namespace: z.string().optional() }),
});
export type ObjectReference = z.infer<typeof objectReference>;

export const referenceTo = (object: Manifest): ObjectReference => objectReference.parse(object);

/** Kubernetes's own kinds that have no namespace. The API ignores one that is given, as Rancher's manifest does. */
const CLUSTER_KINDS =
  /^(Namespace|Node|PersistentVolume|ClusterRole(Binding)?|CustomResourceDefinition|APIService|CSIDriver|(Ingress|Priority|Runtime|Storage)Class|(Mutating|Validating)(WebhookConfiguration|AdmissionPolicy(Binding)?))$/;

/** An object is the same one under any version of its API group. */
export function identityOf({ apiVersion, kind, metadata }: ObjectReference): string {
  const unscoped = CLUSTER_KINDS.test(kind) && /^v1$|\.k8s\.io\//.test(apiVersion);
  const namespace = (unscoped ? undefined : metadata.namespace) || "default";
  return JSON.stringify([apiVersion.split("/").slice(0, -1), kind, namespace, metadata.name]);
}

const APPLY = ["apply", "--server-side", "--force-conflicts", "--field-manager=kubewright", "-f", "-"];
const listOf = (items: readonly object[]): object => ({ apiVersion: "v1", kind: "List", items });
const isDefinition = ({ kind }: ObjectReference): boolean => kind === "CustomResourceDefinition";
const comesFirst = (object: ObjectReference): boolean => isDefinition(object) || object.kind === "Namespace";

/** The distribution registers its own kinds, such as HelmChartConfig, just after its start. */
const passing = (stderr: string): boolean =>
  isPassing(stderr) || /no matches for kind "\w+" in version "(helm|k3s)\.cattle\.io\//.test(stderr);

export async function applyObjects(run: Run, kubectl: Kubectl, objects: readonly Manifest[]): Promise<void> {
  for (const { kind, data, stringData } of objects) {
    const values =
      kind === "Secret" ? [data, stringData].filter(isRecord).flatMap((record) => Object.values(record)) : [];
    run.fleet.redactor.add(...values.filter((value) => typeof value === "string"));
  }
  const apply = async (some: readonly Manifest[]): Promise<void> => {
    if (some.length > 0) await kubectl.run("apply the manifests", APPLY, listOf(some), passing);
  };
  run.progress(`applying ${objects.length} objects`);
  await apply(objects.filter(comesFirst));
  const definitions = objects.filter(isDefinition).map(({ metadata }) => `customresourcedefinition/${metadata.name}`);
  if (definitions.length > 0) {
    await kubectl.run("wait for the custom resource definitions", [
      "wait",
      "--for=condition=Established",
      kubectl.timeoutFlag,
      ...definitions,
    ]);
  }
  await apply(objects.filter((object) => !comesFirst(object)));
}

/** Makes the objects that do not exist. */
export async function seedObjects(kubectl: Kubectl, objects: readonly Manifest[]): Promise<void> {
  for (const object of objects) {
    const { name } = object.metadata;
    const found = await kubectl.run(
      `look for ${name}`,
      ["get", "--ignore-not-found", "-o", "name", "-f", "-"],
      object,
      passing,
    );
    if (found.trim() === "") await kubectl.run(`create ${name}`, ["create", "-f", "-"], object);
  }
}

const withoutNamespace = (identity: string): string => identity.replace(/,"[^"]*"(,"[^"]*"\])$/, "$1");

/** The API does not let these be deleted. A program lists them to give them labels. */
const isBuiltIn = ({ kind, metadata }: ObjectReference): boolean =>
  kind === "Namespace" && ["default", "kube-system", "kube-public", "kube-node-lease"].includes(metadata.name);

/** Those of the applied objects that are to be deleted. Only the API knows whether a custom kind has namespaces. */
export async function prunable(
  kubectl: Kubectl,
  applied: readonly ObjectReference[],
  wanted: ReadonlySet<string>,
): Promise<ObjectReference[]> {
  const names = new Set([...wanted].map(withoutNamespace));
  const unwanted: ObjectReference[] = [];
  for (const object of applied.filter((one) => !wanted.has(identityOf(one)))) {
    const words = ["get", "--ignore-not-found", "-o", "jsonpath={.metadata.namespace}", "-f", "-"];
    const moved = names.has(withoutNamespace(identityOf(object)));
    if (!moved || (await kubectl.run(`look for ${object.metadata.name}`, words, object)).trim() !== "")
      unwanted.push(object);
  }
  return unwanted;
}

/** Does not wait for finalizers, whose controllers may be among the deleted. */
export async function deleteObjects(run: Run, kubectl: Kubectl, unwanted: readonly ObjectReference[]): Promise<void> {
  // To apply nothing but the name takes back the fields that we had set.
  const staying = unwanted.filter(isBuiltIn);
  if (staying.length > 0) await kubectl.run("take back what was set on a namespace", APPLY, listOf(staying));
  const objects = unwanted.filter((object) => !isBuiltIn(object));
  for (const some of [objects.filter((object) => !comesFirst(object)), objects.filter(comesFirst)]) {
    if (some.length === 0) continue;
    run.progress(`deleting ${some.length} objects`);
    const script = piped(
      JSON.stringify(listOf(some)),
      kubectl.command("delete", "--ignore-not-found", "--wait=false", "-f", "-"),
    );
    const step = { name: "delete the objects that are no longer wanted", script };
    const outcome = await kubectl.remote.attempt(step);
    // An object whose kind is gone is gone too.
    const problems = outcome.stderr
      .split("\n")
      .filter((line) => !/^$|no matches for kind|ensure CRDs are installed/.test(line));
    if (!outcome.ok && (problems.length > 0 || outcome.ending !== "exited"))
      throw kubectl.remote.failure(step, outcome);
  }
}

export async function missingObjects(kubectl: Kubectl, objects: readonly ObjectReference[]): Promise<boolean> {
  if (objects.length === 0) return false;
  const script = piped(JSON.stringify(listOf(objects)), kubectl.command("get", "-o", "name", "-f", "-"));
  return /NotFound|no matches for kind/.test(
    (await kubectl.remote.attempt({ name: "look for the objects", script })).stderr,
  );
}
