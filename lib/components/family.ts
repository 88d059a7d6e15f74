import { setImmediate as nextTurn } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import type { PoolSketch } from "../cluster/gate/foresee";
import type { Child } from "../resources/stub";
import { isRecord, UNKNOWN } from "../spec/values";
import type { TimeoutArgs } from "./args";
import type { Cloud } from "./cloud";
import type { CloudControllerManager } from "./cloud-controller-manager";
import { type Applicant, type CloudGate, openGate } from "./cloud-gate";
import { watchGate } from "./refusal";
import { requireProvider } from "./refuse";

/** A value as it is known without waiting for any resource. */
function asPlain(value: unknown): unknown {
  if (pulumi.Output.isInstance(value) || value instanceof Promise || pulumi.Resource.isInstance(value)) return UNKNOWN;
  if (Array.isArray(value)) return value.map(asPlain);
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([key, field]) => [key, asPlain(field)]))
    : value;
}

/** A control plane and its pools, as far as the program has declared them. */
export class Family {
  private readonly hosts: string[] = [];
  private readonly sketches: PoolSketch[] = [];
  private readonly applicant: Applicant;

  constructor(
    readonly name: string,
    private readonly controlPlane: pulumi.Resource,
    readonly controller: CloudControllerManager | "self-managed" | undefined,
    preflight: unknown,
    readonly timeouts: pulumi.Input<TimeoutArgs> | undefined,
    /** Absent for workers whose control plane is in another stack. */
    readonly deletionProtection?: boolean,
  ) {
    requireProvider(controlPlane);
    this.applicant = {
      preflight,
      timeouts,
      controller: typeof controller === "object" ? { csi: controller.settings.csi ?? false } : undefined,
      findings: async () => (await import("../cluster/gate/foresee.js")).foresee(this.sketches),
    };
  }

  /** Adds a pool's hosts, and gives those of all pools once the program has had its turn to declare them. */
  async namedHosts(hosts: readonly string[]): Promise<string[]> {
    this.hosts.push(...hosts);
    await nextTurn();
    return this.hosts;
  }

  /** The names of the control plane and its pools, once the program has had its turn to declare them. */
  async poolNames(): Promise<string[]> {
    await nextTurn();
    return this.sketches.map(({ pool }) => pool);
  }

  /** A pool's gate waits for its VMs. What it could say without them is said by the cloud's gate, before they are made. */
  sketch(pool: PoolSketch): void {
    const { controller } = pool;
    this.sketches.push({
      ...pool,
      args: asPlain(pool.args),
      controller: typeof controller === "object" ? { ...controller, args: asPlain(controller.args) } : controller,
    });
  }

  /** The gate that this cluster has to pass before it uses a cloud. */
  gateOf(cloud: Cloud): CloudGate {
    const gate = openGate(cloud);
    gate.applicants.add(this.applicant);
    this.watch(gate.resource);
    return gate;
  }

  watch(gate: Child): void {
    watchGate(gate, this.name, this.controlPlane);
  }
}
