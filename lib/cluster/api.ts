import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { distributions } from "../distributions";
import type { Entry } from "../distributions/distribution";
import { piped } from "../host/shell";
import { httpsUrl } from "../spec/address";
import type { ClusterTraits } from "../spec/cluster";
import type { Node, Role } from "../spec/node";
import { isPassing, Kubectl } from "./kubectl";
import { decoration, type NodeObject, nodeObject } from "./node-object";
import { NodeWatch } from "./node-watch";
import type { Run } from "./run";

const PATCH_ATTEMPTS = 8;

export const joinUrlOf = ({ survey, distribution, config }: Node): string =>
  httpsUrl(survey.address, distributions[distribution].traits(config).joinPort);

/** What we ask of a cluster, through whichever of its servers answers. For a guest, the one "server" is the guest itself. */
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
      hasNetwork: all.every((one) => one.hasNetwork) || this.servers.some(({ setup }) => setup?.chartCni),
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
      return { kind: "join", url: joinUrlOf(kubectl.server), token: await kubectl.joinToken(role) };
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
    const kubectl = await this.kubectl();
    const words = ["nodes", ...(kubectl.asNode ? [`--field-selector=${kubectl.ownNode}`] : [])];
    return (await kubectl.get("list the nodes", words, list))?.items ?? [];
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

  /** Deletes a Node, and the password that would keep another machine from taking its name. */
  async forget(node: Node, name: string): Promise<void> {
    const secret = distributions[node.distribution].nodePasswordSecret(name);
    const kubectl = await this.kubectl();
    const words = [
      "delete",
      "--namespace=kube-system",
      `node/${name}`,
      `secret/${secret}`,
      "--ignore-not-found",
      kubectl.timeoutFlag,
    ];
    await kubectl.run(`delete node ${name}`, words);
  }
}
