import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { error } from "../diagnostics/diagnostic";
import { distributions } from "../distributions";
import type { Entry } from "../distributions/distribution";
import { piped } from "../host/shell";
import { httpsUrl } from "../spec/address";
import type { ClusterTraits } from "../spec/cluster";
import type { Node, Role } from "../spec/node";
import { isPassing, Kubectl } from "./kubectl";
import { decoration, isReady, type NodeObject, nodeObject } from "./node-object";
import { NodeWatch } from "./node-watch";
import { type Run, whereOf } from "./run";

const PATCH_ATTEMPTS = 8;

/** What we ask of a cluster, through whichever of its servers answers. */
export class ClusterApi {
  readonly watch = new NodeWatch((afresh) => {
    if (afresh) this.found = undefined;
    return this.kubectl();
  });
  private found?: Promise<Kubectl>;
  private readonly entries = new Map<Role, Promise<Entry>>();

  constructor(
    private readonly run: Run,
    readonly servers: readonly Node[],
  ) {}

  get traits(): Pick<ClusterTraits, "hasNetwork" | "hasOwnController"> {
    const all = this.servers.map(({ distribution, config }) => distributions[distribution].traits(config));
    return {
      hasNetwork: all.every((one) => one.hasNetwork),
      hasOwnController: all.every((one) => one.hasOwnController),
    };
  }

  kubectl(): Promise<Kubectl> {
    // A failure is shared by those who wait for it, but not kept: the servers may be back later in the run.
    return (this.found ??= Kubectl.find(this.run, this.servers).catch((thrown: unknown) => {
      this.found = undefined;
      throw thrown;
    }));
  }

  /** A node needs one server only to get in. From then on it keeps its own list of them all. */
  entry(role: Role): Promise<Entry> {
    const read = async (): Promise<Entry> => {
      const kubectl = await this.kubectl();
      const { survey, distribution, config } = kubectl.server;
      const url = httpsUrl(survey.address, distributions[distribution].traits(config).joinPort);
      return { kind: "join", url, token: await kubectl.joinToken(role) };
    };
    const entry = this.entries.get(role) ?? read();
    this.entries.set(role, entry);
    return entry;
  }

  async node(name: string): Promise<NodeObject | undefined> {
    return (await this.kubectl()).get(`read node ${name}`, ["node", name], nodeObject);
  }

  async nodes(): Promise<NodeObject[]> {
    const list = z.object({ items: z.array(nodeObject) });
    return (await (await this.kubectl()).get("list the nodes", ["nodes"], list))?.items ?? [];
  }

  /** Sets the labels and taints. `object` saves a round trip where the Node was just seen. */
  async decorate(node: Node, object: NodeObject): Promise<void> {
    const kubectl = await this.kubectl();
    const name = node.survey.nodeName;
    for (let attempt = 1, current = object; ; attempt += 1) {
      const command = kubectl.command("patch", "node", name, "--type=merge", "--patch-file=/dev/stdin");
      const step = { name: `label node ${name}`, script: piped(JSON.stringify(decoration(current, node)), command) };
      const outcome = await kubectl.remote.attempt(step);
      if (outcome.ok) return;
      // The kubelet and the controllers write to a new Node several times in its first seconds.
      if (!(outcome.stderr.includes("Conflict") || isPassing(outcome.stderr)) || attempt === PATCH_ATTEMPTS)
        throw kubectl.remote.failure(step, outcome);
      await sleep(attempt ** 2 * 100);
      current = (await this.node(name)) ?? current;
    }
  }

  /** Evicts the pods, within their disruption budgets. A node that cannot be drained takes pods again. */
  async drain(node: Node, object: NodeObject): Promise<void> {
    const kubectl = await this.kubectl();
    const { name } = object.metadata;
    const seconds = Math.ceil(node.timeouts.drain);
    const script = kubectl.command(
      ...["drain", name, "--ignore-daemonsets", "--delete-emptydir-data", "--force", `--timeout=${seconds}s`],
      // No kubelet will ever confirm that a dead node's pods have ended.
      ...(isReady(object) ? [] : ["--skip-wait-for-delete-timeout=1"]),
    );
    const step = { name: `drain node ${name}`, script, seconds: seconds + 30 };
    const outcome = await kubectl.remote.attempt(step);
    if (outcome.ok) return;
    await kubectl.remote.attempt({ name: `uncordon node ${name}`, script: kubectl.command("uncordon", name) });
    if (!/evict|pending pods/.test(outcome.stderr)) throw kubectl.remote.failure(step, outcome);
    throw kubectl.remote.fail(
      error(
        "node/drain-blocked",
        `Node ${name} was not drained within ${seconds} s, so it stays in the cluster.\n${kubectl.remote.redactor.tail(outcome.stderr, 6)}`,
        "Make room for these pods elsewhere, or relax their PodDisruptionBudget, or raise timeouts.drain. Then run again.",
        whereOf(node),
      ),
    );
  }

  /** Deletes a Node, and the password that would keep another machine from taking its name. */
  async forget(node: Node, name: string): Promise<void> {
    const secret = distributions[node.distribution].nodePasswordSecret(name);
    const words = [
      "delete",
      "--namespace=kube-system",
      `node/${name}`,
      `secret/${secret}`,
      "--ignore-not-found",
      "--timeout=100s",
    ];
    await (await this.kubectl()).run(`delete node ${name}`, words);
  }
}
