import type { Diagnostic } from "../diagnostics/diagnostic";

/** A node, as a cloud's controller will see it. */
export interface NodeQuery {
  readonly name: string;
  /** The address that its kubelet reports. The controller has to know it. */
  readonly address: string;
  /** Every address and name by which its server might be found. */
  readonly knownAs: readonly string[];
  readonly providerId?: string;
}

export type NodeMatch = { readonly providerId: string } | { readonly problem: Diagnostic };

/** What a gate has learnt of a cloud, such as the ids behind names. It is kept in state, unencrypted. */
export interface CloudNotes {
  /** What the last `pulumi up` kept. It stays unless `keep` is called. */
  readonly before: unknown;
  readonly keep: (facts: object) => void;
  readonly history?: CloudHistory;
}

/** What lets a gate tell that a run would lose sight of the VMs of an earlier one. */
export interface CloudHistory {
  /** No `pulumi up` has passed this gate yet. */
  readonly isNew: boolean;
  /** What the last `pulumi up` remembered. It is encrypted, and a change to it is no change to the stack. */
  readonly memory: unknown;
  readonly remember: (memory: object) => void;
  /** Takes the names of the VMs in the project that carry this stack's mark. */
  readonly noteVms: (names: readonly string[]) => void;
}

/**
 * The half of a cloud that talks to its API. It runs in Pulumi's provider process, which loads it as the export
 * `inspector` of the module that the cloud names. What it is given came from that cloud, with Outputs resolved.
 */
export interface CloudInspector {
  /**
   * Logs in and tests what the VMs and the controller will need.
   * It changes nothing, and dials only if it may. `seconds` is the limit of one request.
   */
  check(subject: unknown, mayDial: boolean, notes?: CloudNotes, seconds?: number): Promise<Diagnostic[]>;
  /** Looks for each node's server as the controller will, with the controller's credentials. */
  find(subject: unknown, nodes: readonly NodeQuery[], seconds?: number): Promise<NodeMatch[]>;
  /** For a refresh or a destroy: what in this process's variables would lead the cloud's provider to another project. */
  checkEnvironment?(facts: unknown): Promise<Diagnostic[]>;
  /** For a refresh: whether the login among the controller's objects sees any of these servers. */
  seesAny?(objects: readonly unknown[], providerIds: readonly string[]): Promise<boolean>;
}
