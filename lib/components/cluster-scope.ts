import * as pulumi from "@pulumi/pulumi";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { OfflinePool } from "../preflight/offline";
import { readErrorCount } from "../resources/codec";
import { DynamicResource } from "../resources/sdk/dynamic-resource";
import { failComponent } from "../resources/sdk/errors";
import { checkProviderResolves, PROJECT_FOLDER } from "../resources/sdk/resolution";
import { createPerRun, keepProgramAlive } from "../resources/sdk/runtime";
import { UNKNOWN_SENTINEL } from "../spec/unknown";
import { isRecord } from "../util/values";
import type { TimeoutArgs } from "./args";
import type { Cloud, SourceContext } from "./cloud";
import type { CloudControllerManager } from "./cloud-controller-manager";
import { type CloudConsumer, type CloudPreflight, openCloudPreflight } from "./cloud-preflight";
import { isPending } from "./refuse";

/** Replaces each Output, promise and resource in a value with Pulumi's mark for an unknown. */
function maskPending(value: unknown): unknown {
  if (isPending(value) || pulumi.Resource.isInstance(value)) return UNKNOWN_SENTINEL;
  if (Array.isArray(value)) return value.map(maskPending);
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([key, field]) => [key, maskPending(field)]))
    : value;
}

/** Fails a preview that has errors, but only after every preflight has reported. The engine stops at the first failed check. */
class PreflightWatcher {
  private readonly answers = new Map<DynamicResource, Promise<unknown>>();
  private errors = 0;

  watch(preflight: DynamicResource, name: string, parent: pulumi.Resource): void {
    if (this.answers.has(preflight)) return;
    // Its URN is known once it has answered, even where a targeted run leaves its outputs unknown.
    this.answers.set(preflight, new Promise((resolve) => preflight.urn.apply(resolve)));
    preflight.spec.apply((spec) => {
      const errors = readErrorCount(spec);
      if (errors > 0 && this.errors === 0) void this.refuse(name, parent);
      this.errors += errors;
    });
  }

  /** Declares the Refusal last. With inputs that wait, it would deadlock a cluster that depends on all that is under `parent`. */
  private async refuse(name: string, parent: pulumi.Resource): Promise<void> {
    const release = keepProgramAlive();
    for (let awaited = 0; awaited < this.answers.size; await nextTurn()) {
      awaited = this.answers.size;
      await Promise.all(this.answers.values());
    }
    new DynamicResource("Refusal", name, { errors: this.errors }, { parent });
    release();
  }
}

const getPreflightWatcher = createPerRun(() => new PreflightWatcher());

/** A control plane and its pools, as far as the program has declared them. */
export class ClusterScope {
  /** The control plane sets it before it declares its pool. */
  ingress: SourceContext["ingress"];
  /** In an update, it resolves once the engine has been asked to start the servers. The control plane sets it. */
  serversFirst?: Promise<void>;
  /** The same for the control plane's resources that follow the servers' start. */
  controlPlaneFirst?: Promise<void>;
  private readonly hosts: string[] = [];
  private readonly independent = new Set<string>();
  private readonly pools: OfflinePool[] = [];
  private readonly consumer: CloudConsumer;

  constructor(
    readonly name: string,
    private readonly controlPlane: pulumi.Resource,
    readonly controller: CloudControllerManager | "self-managed" | undefined,
    preflight: unknown,
    readonly timeouts: pulumi.Input<TimeoutArgs> | undefined,
    /** Absent for workers whose control plane is in another stack. */
    readonly deletionProtection?: boolean,
  ) {
    // The program may have this library only through another package, where the provider would not find it.
    const unresolved =
      PROJECT_FOLDER && checkProviderResolves(PROJECT_FOLDER, "It is not enough that a dependency has it.");
    if (unresolved) failComponent(controlPlane, unresolved);
    this.consumer = {
      preflight,
      timeouts,
      controller: typeof controller === "object" ? { csi: controller.settings.csi ?? false } : undefined,
      findErrors: async () => (await import("../preflight/offline.js")).findOfflineErrors(this.pools),
    };
  }

  /** Adds a pool's hosts, and resolves to those of all pools that are declared in this turn of the event loop. */
  async collectHosts(hosts: readonly string[]): Promise<string[]> {
    this.hosts.push(...hosts);
    await nextTurn();
    return this.hosts;
  }

  /** Resolves to the names of the control plane and its pools, once this turn of the event loop is over. */
  async listPoolNames(): Promise<string[]> {
    await nextTurn();
    return this.pools.map(({ pool }) => pool);
  }

  /**
   * Resolves to the worker pools that wait for nothing but their control plane, whose preflight can then look at their
   * machines early. It is JSON, since the engine would take a masked value for an unknown one.
   */
  async describeWorkerPools(): Promise<string> {
    await nextTurn();
    const pools = this.pools.filter(({ role, pool }) => role === "agent" && this.independent.has(pool));
    return JSON.stringify(pools.map(({ pool, args, source }) => ({ pool, args, source })));
  }

  /** A pool's preflight waits for its VMs. So the cloud's preflight checks the pool's plain arguments before any VM is made. */
  addPool(pool: OfflinePool, isIndependent: boolean): void {
    if (isIndependent) this.independent.add(pool.pool);
    const { controller } = pool;
    this.pools.push({
      ...pool,
      args: maskPending(pool.args),
      controller: typeof controller === "object" ? { ...controller, args: maskPending(controller.args) } : controller,
    });
  }

  /** Returns the preflight that this cluster has to pass before it uses a cloud. */
  joinCloudPreflight(cloud: Cloud): CloudPreflight {
    const preflight = openCloudPreflight(cloud);
    preflight.consumers.add(this.consumer);
    this.watch(preflight.resource);
    return preflight;
  }

  watch(preflight: DynamicResource): void {
    getPreflightWatcher().watch(preflight, this.name, this.controlPlane);
  }
}
