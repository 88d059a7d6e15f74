import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { distributions } from "../../distributions";
import { getTaintId, parseTaint, type Taint } from "../../spec/kubernetes";
import { formatOwner } from "../../spec/names";
import type { Node } from "../../spec/state/node";
import { parseJson } from "../../util/values";
import { conditions, hasCondition, stringMap } from "./schemas";

const OWNER = "kubewright/owner";
export const MACHINE = "kubewright/machine";
/** The labels and taints that we set, so that we can remove ours and leave those of others. */
const MANAGED = "kubewright/managed";

/** Marks an external worker. Its pool is in another stack, and may be named like a pool of the control plane's. */
const BY_TOKEN = "kubewright/joined-by-token";

/** Marks our own cordon. We lift it if the node stays after all, but never lift anyone else's. */
const CORDONED = "kubewright/cordoned";

/** Marks a node whose drain for `maintenance` has ended. */
const MAINTENANCE = "kubewright/maintenance";

/** Kubernetes adds it to a cordoned Node. */
export const UNSCHEDULABLE_TAINT = "node.kubernetes.io/unschedulable";

const NOT_READY_TAINTS = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

// `metadata` and `spec` are kept whole, since they may be written back.
export const nodeObject = z.object({
  metadata: z.looseObject({ name: z.string(), resourceVersion: z.string(), labels: stringMap, annotations: stringMap }),
  spec: z
    .looseObject({
      unschedulable: z.boolean().optional(),
      taints: z.array(z.looseObject({ key: z.string(), value: z.string().optional(), effect: z.string() })).default([]),
    })
    .prefault({}),
  status: z.object({ conditions, nodeInfo: z.object({ kubeletVersion: z.string() }).optional() }).prefault({}),
});
export type NodeObject = z.infer<typeof nodeObject>;

export const isReady = (object: NodeObject): boolean => hasCondition(object, "Ready");

export const hasTaint = ({ spec }: NodeObject, key: string): boolean => spec.taints.some((taint) => taint.key === key);

/**
 * The taint that keeps new pods off a Node that is not Ready. It stays on a Ready one until a controller manager lifts
 * it. The `NoExecute` taint of the same key does not count, since pods tolerate that one by default.
 */
export const findNotReadyTaint = ({ spec }: NodeObject): string | undefined =>
  spec.taints.find(({ key, effect }) => NOT_READY_TAINTS.includes(key) && effect === "NoSchedule")?.key;

export const getOwnerAnnotation = ({ metadata }: NodeObject): string | undefined => metadata.annotations[OWNER];
export const getMachineAnnotation = ({ metadata }: NodeObject): string | undefined => metadata.annotations[MACHINE];

export const hasJoinedByToken = ({ metadata }: NodeObject): boolean => BY_TOKEN in metadata.annotations;

export const isCordonedByUs = ({ metadata }: NodeObject): boolean => CORDONED in metadata.annotations;

export const isInMaintenance = ({ metadata }: NodeObject): boolean => MAINTENANCE in metadata.annotations;

/** The node is out of service for its turn in a rollout, or a killed run has left it so. */
export const isCordonedForTurn = (object: NodeObject): boolean => isCordonedByUs(object) && !isInMaintenance(object);

export const buildMaintenancePatch = (): object => ({ metadata: { annotations: { [MAINTENANCE]: "true" } } });

/** The merge patch that sets or lifts our cordon. A node that takes pods again no longer counts as drained for maintenance. */
export const buildCordonPatch = (on: boolean): { metadata: { annotations: object }; spec: object } => ({
  metadata: { annotations: on ? { [CORDONED]: "true" } : { [CORDONED]: null, [MAINTENANCE]: null } },
  spec: { unschedulable: on || null },
});

const managed = z
  .object({ labels: z.array(z.string()), taints: z.array(z.string()) })
  .catch({ labels: [], taints: [] });

/** The keys of the labels, and the ids of the taints, that the program has given this Node. */
export const readManaged = ({ metadata }: NodeObject): z.infer<typeof managed> =>
  managed.parse(parseJson(metadata.annotations[MANAGED] ?? ""));

const formatTaints = (taints: readonly Taint[]): string[] =>
  taints.map(({ key, value, effect }) => `${key}=${value ?? ""}:${effect}`).sort();

interface NodePatch {
  readonly metadata: {
    readonly resourceVersion?: string;
    readonly labels: Record<string, string | null>;
    readonly annotations: Record<string, string | null>;
  };
  readonly spec: object;
}

/**
 * The merge patch that gives a Node its desired labels and taints, and lifts our cordon and our mark of maintenance. A patch replaces the whole
 * list of taints, so one that changes `spec` requires the version that was seen. Others do not, since a new Node has
 * many writers.
 */
export function buildNodePatch(object: NodeObject, node: Node): NodePatch {
  const before = readManaged(object);
  const taints = node.taints.flatMap((text): Taint[] => [parseTaint(text) ?? []].flat());
  const ours = new Set([...before.taints, ...taints.map(getTaintId)]);
  const nowManaged = { labels: Object.keys(node.labels).sort(), taints: taints.map(getTaintId) };
  const uncordon = isCordonedByUs(object) ? buildCordonPatch(false) : undefined;
  const others = object.spec.taints.filter((taint) => !ours.has(getTaintId(taint)));
  const present = object.spec.taints.filter((taint) => ours.has(getTaintId(taint)));
  // An external worker may not change its own taints. It gets them when it registers.
  const changesTaints = !node.join && !isDeepStrictEqual(formatTaints(present), formatTaints(taints));
  return {
    metadata: {
      ...((changesTaints || uncordon) && { resourceVersion: object.metadata.resourceVersion }),
      labels: { ...Object.fromEntries(before.labels.map((key) => [key, null])), ...node.labels },
      annotations: {
        ...distributions[node.distribution].annotations(node),
        ...uncordon?.metadata.annotations,
        ...(isInMaintenance(object) && { [MAINTENANCE]: null }),
        [OWNER]: formatOwner(node),
        ...(node.join && { [BY_TOKEN]: "true" }),
        [MACHINE]: node.survey.machineId,
        [MANAGED]: JSON.stringify(nowManaged),
      },
    },
    spec: { ...uncordon?.spec, ...(changesTaints && { taints: [...others, ...taints] }) },
  };
}

const applyMergePatch = (fields: object, patch: object): object =>
  Object.fromEntries(Object.entries({ ...fields, ...patch }).filter(([, value]) => value !== null));

/** The whole patched Node, at the version that was seen. The API keeps the omitted status and managed fields. */
export function buildPatchedNode(object: NodeObject, node: Node): object {
  const { metadata, spec } = buildNodePatch(object, node);
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      ...object.metadata,
      managedFields: undefined,
      labels: applyMergePatch(object.metadata.labels, metadata.labels),
      annotations: applyMergePatch(object.metadata.annotations, metadata.annotations),
    },
    spec: applyMergePatch(object.spec, spec),
  };
}
