import { prepare } from "../../cluster/nodes/prepare";
import { prefetch, stage } from "../../cluster/nodes/stage";
import type { Run } from "../../cluster/run";
import type { Prefetched } from "../../host/stage";
import { type BootedVm, checkBootedVm } from "../../preflight/early";
import { listMachineArgs, type PreflightRequest } from "../../preflight/request";
import { formatOwner } from "../../spec/names";
import type { Node } from "../../spec/state/node";
import { isRecord } from "../../util/values";
import { isWorthWorkingAhead, Jobs, mayWorkAhead, silence } from "./jobs";

const getKey = (node: Node): string => `${node.clusterId} ${formatOwner(node)} ${node.version}`;

const listMachines = (pool: PreflightRequest): Record<string, unknown>[] =>
  listMachineArgs(pool)?.filter(isRecord) ?? [];

async function stageVm(run: Run, pool: PreflightRequest, machine: object): Promise<void> {
  const node = await checkBootedVm(run, pool, machine);
  if (!node) return;
  await stage(run, node);
  await prepare(run, node);
}

/**
 * What is done for machines before their Hosts come. A machine of the user's has no resource yet that could undo a
 * change, so it only downloads into a file with no name. A VM goes with the stack, and is staged and prepared.
 */
class EarlyStaging {
  private readonly downloads = new Jobs<Prefetched | undefined>();
  private readonly vms = new Jobs<void>();
  private readonly cloudPools: PreflightRequest[] = [];
  /** By name: the VMs that are up, and wait for their control plane's preflight. */
  private readonly booted = new Map<string, { run: Run; vm: BootedVm }>();
  /** The clusters whose id is in state. A VM that was claimed for any other would be foreign after a kill. */
  private readonly storedClusters = new Set<string | undefined>();

  /** Call it once a pool's preflight has passed in an update. */
  download(run: Run, before: readonly Node[] | undefined, nodes: readonly Node[]): void {
    for (const { id } of nodes) this.booted.delete(id);
    const versions = new Map(before?.map(({ survey, version }) => [survey.machineId, version]));
    const lacking = nodes.filter(
      ({ survey, version, maintenance, id }) =>
        versions.get(survey.machineId) !== version && !survey.offline && !maintenance && !this.vms.has(id),
    );
    if (!isWorthWorkingAhead(lacking.length)) return;
    for (const node of lacking) this.downloads.add(getKey(node), prefetch(silence(run), node));
  }

  /** Takes a control plane's worker pools. A lone VM has no other to wait for. */
  expectVms(pools: readonly PreflightRequest[], storedCluster: string | undefined): void {
    this.cloudPools.push(...pools.filter((pool) => pool.source && listMachines(pool).length > 1));
    this.storedClusters.add(storedCluster);
    this.stageVms();
  }

  /** Call it after the first contact. Its pool's preflight has to wait for the slowest VM, and checks this one again. */
  addVm(run: Run, vm: BootedVm): void {
    if (mayWorkAhead()) this.booted.set(vm.name, { run: silence(run), vm });
    this.stageVms();
  }

  private stageVms(): void {
    for (const [name, { run, vm }] of this.booted) {
      const findMachine = (pool: PreflightRequest): object | undefined =>
        listMachines(pool).find((one) => one.name === name);
      const [pool, ...others] = this.cloudPools.filter(findMachine);
      if (!pool || others.length > 0 || !this.storedClusters.has(pool.controlPlane?.cluster.id)) continue;
      this.booted.delete(name);
      this.vms.add(name, stageVm(run, pool, { ...findMachine(pool), ...vm }));
    }
  }

  /** Waits for what was begun on a machine. If that has failed, its Host does it again, and says why. */
  async take(run: Run, node: Node): Promise<Prefetched | undefined> {
    // A Host comes only after its control plane's Preflight is stored.
    this.storedClusters.add(node.clusterId);
    this.stageVms();
    const [vm, download] = [this.vms.take(node.id), this.downloads.take(getKey(node))];
    if (vm ?? download) run.progress(`downloading ${node.version}`);
    await vm?.catch(() => undefined);
    return download?.catch(() => undefined);
  }
}

export const earlyStaging = new EarlyStaging();
