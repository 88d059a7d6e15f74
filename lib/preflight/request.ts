import type { Member } from "../checks/members";
import type { CloudInspector } from "../cluster/inspector";
import type { Code } from "../diagnostics/codes";
import type { Diagnostic } from "../diagnostics/diagnostic";
import type { PlanPart } from "../diagnostics/plan";
import type { ExistingNode } from "../host/existing";
import type { ControllerPods, Role } from "../spec/placement";
import type { Path } from "../spec/secrecy";
import type { AddonSummary } from "../spec/state/addon";
import type { Cluster } from "../spec/state/cluster";
import type { Memory } from "../spec/state/memory";
import type { Node, Survey } from "../spec/state/node";
import type { NodeGroup, NodeGroupShape } from "../spec/state/node-group";
import type { Manifest } from "../spec/state/objects";
import { isRecord } from "../util/values";
import type { SharedPaths } from "./shared-paths";

/** A control plane's tokens. */
export interface Tokens {
  readonly token?: string;
  /** The workers' password of an adopted cluster. Otherwise it is derived from the token. */
  readonly agentToken?: string;
  /** Newest first. Snapshots from before a rotation need them. */
  readonly formerTokens?: string[];
}

/** What a preflight hands to the other resources, and stores for its next run. */
export interface PreflightState extends Tokens {
  readonly cluster: Cluster;
  readonly nodes: readonly Node[];
  /** The Kubernetes objects that a control plane's typed options render to. */
  readonly objects?: readonly Manifest[];
  /** Present for an autoscaled pool. A preview lacks it until every setting is known. */
  readonly nodeGroup?: NodeGroup;
  readonly memory?: Memory;
}

/** What the program says of a machine. */
export interface DeclaredMachine {
  readonly host: string;
  readonly name?: string;
  readonly privateAddress?: string;
}

export interface PreflightRequest {
  readonly pool: string;
  readonly role: Role;
  readonly preview: boolean;
  /** The component's arguments as the user wrote them, unknown values included. */
  readonly args: unknown;
  /** What the last run stored. */
  readonly before?: PreflightState;
  /** For `doctor`: the machines are only some of a cluster's, and one host may be listed with several ports. */
  readonly standalone?: boolean;
  /** For `doctor`'s workers, which have no `controlPlane`: the servers that they have to reach. */
  readonly servers?: readonly Node[];
  /** Dials nothing, whatever the `preflight` argument says. */
  readonly offline?: boolean;
  /** For a run that has no state: judges the nodes as if they ran with this program already. */
  readonly assumeRunning?: boolean;
  /** For mocks: makes up the result of probing a machine. Without it, an offline run defers that machine's checks. */
  readonly assume?: (machine: DeclaredMachine) => Survey;
  /** The control plane's `cloudControllerManager`. */
  readonly controller?:
    | "self-managed"
    | {
        readonly args: unknown;
        readonly pods: ControllerPods;
        readonly oldestMinor: number;
        readonly lookup?: { readonly inspector: CloudInspector; readonly subject: unknown };
      };
  /** Present where a cloud creates this pool's machines. What it says of load balancers may be unknown. */
  readonly source?: {
    readonly network?: string;
    readonly isIpv4Only?: boolean;
    readonly loadBalancer?: string;
    readonly ingressAddress?: string;
    readonly ingressRange?: string;
    /** The arguments of the cloud's `machines`, and those of them that no existing VM follows. */
    readonly args?: unknown;
    readonly fixed?: readonly string[];
    /** Present where the autoscaler makes the VMs. `login` has the fields of a machine that say how to log in. */
    readonly nodeGroup?: NodeGroupShape & { readonly login?: Readonly<Record<string, unknown>> };
  };
  /** For a control plane that adopts a cluster: what its first server runs with. */
  readonly adoptee?: Pick<ExistingNode, "token" | "agentToken" | "version">;
  /** For a worker pool: its control plane, with the arguments that the pool inherits. */
  readonly controlPlane?: {
    readonly cluster: Cluster;
    readonly ssh: unknown;
    readonly supply?: unknown;
    readonly rollout?: unknown;
    readonly servers: readonly Node[];
  };
  /** The name of the control plane, then those of the pools that the program has declared so far. */
  readonly pools?: readonly string[];
  /** For a control plane: the worker pools that wait for nothing else, with every Output unknown. */
  readonly workerPools?: readonly Pick<PreflightRequest, "pool" | "args" | "source">[];
  /** For a control plane: is called once its cluster is resolved with no error, before any machine is probed. */
  readonly onResolved?: (cluster: Cluster) => void;
  /** For an early probe: leaves the facts to the pool's own preflight. */
  readonly keepsFacts?: boolean;
  /** For a worker pool: what it shares with the other pools of its cluster. */
  readonly sharedPaths?: SharedPaths;
  /** For a control plane: its add-ons. One that is not known yet has no summary. */
  readonly addons?: Readonly<Record<string, AddonSummary | undefined>>;
  /** The machines of the pools that were checked earlier in this run. */
  readonly otherMembers?: readonly Member[];
  /** All hosts that the program names in this cluster. A mistyped address stands out among them. */
  readonly namedHosts?: readonly string[];
  /** Whether a machine's address comes from another resource, which may have created it a moment ago. */
  readonly mayBeBooting?: (index: number) => boolean;
  /** The arguments that Pulumi marks as secret, though they take no secret themselves. */
  readonly secretPaths?: readonly Path[];
  /** Present in Pulumi's preview. */
  readonly addToPlan?: (part: PlanPart) => void;
}

/** A machine that a preview has no node for. */
export interface UnresolvedMachine extends Partial<Pick<DeclaredMachine, "host" | "name">> {
  readonly id: string;
  readonly isNewVm: boolean;
}

/** What the plan takes a pool to become. */
export interface Outlook {
  readonly preflight: Cluster["preflight"];
  /** The pool's nodes, with those of machines that are known from the last run and were not probed in this one. */
  readonly nodes: readonly Node[];
  readonly unresolved: readonly UnresolvedMachine[];
  /** Some machines have no known identity. */
  readonly hasUnnamed: boolean;
  /** Why a probe failed, by the machine's identity. */
  readonly unreachable: ReadonlyMap<string, readonly Diagnostic[]>;
}

export interface PreflightResult extends PreflightState {
  /** The identity of every machine of the pool. Only at preview can one of them be missing from `nodes`. */
  readonly ids: readonly string[];
  readonly members: readonly Member[];
  /** The ids of all Kubernetes objects in a control plane's program. */
  readonly objectIds: readonly string[];
  /** The ids of the last run's objects, whose removal has been checked. Absent while some objects are unknown. */
  readonly checkedObjects?: readonly string[];
  /** Whether the preflight has probed a machine or asked the API, so that one more command costs little. */
  readonly dialled?: boolean;
  /** For a control plane: the id of this run. */
  readonly runId?: string;
  /** How many of the pool's workers may restart at a time. */
  readonly maxUnavailable: number;
  /** Present where the request has `addToPlan`. */
  readonly outlook?: Outlook;
  readonly diagnostics: readonly Diagnostic[];
}

/** An update always dials. A preview does unless it is static. */
export const mayDial = ({ preview }: PreflightRequest, { preflight }: Pick<Cluster, "preflight">): boolean =>
  !preview || preflight.mode === "full";

/** State holds the waived codes as plain text. Going through here has the compiler check the code. */
export const isWaived = ({ preflight }: Pick<Cluster, "preflight">, code: Code): boolean =>
  preflight.waive.includes(code);

/** The last run's servers, each with the login that the program has for it now. */
export const listRunningServers = ({ before }: PreflightRequest, servers: readonly Node[]): Node[] =>
  before?.nodes.map((old) => servers.find(({ survey }) => survey.machineId === old.survey.machineId) ?? old) ?? [];

/** A pool's machines as the program gives them. Returns undefined if they are no list, or not known. */
export function listMachineArgs({ args }: PreflightRequest): unknown[] | undefined {
  return isRecord(args) && Array.isArray(args.machines) ? args.machines : undefined;
}
