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
}
