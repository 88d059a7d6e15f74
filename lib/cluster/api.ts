import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { listed } from "../diagnostics/format";
import { distributions } from "../distributions";
import type { Entry } from "../distributions/distribution";
import { piped } from "../host/shell";
import { httpsUrl } from "../spec/address";
import type { ClusterTraits } from "../spec/cluster";
import type { Node, Role } from "../spec/node";
import { Batch } from "./batch";
import { isPassing, Kubectl } from "./kubectl";
import { decorated, decoration, type NodeObject, nodeObject } from "./node-object";
import { NodeWatch } from "./node-watch";
import type { Run } from "./run";

const PATCH_ATTEMPTS = 8;
/** After these a Node is patched by itself, so that a refusal is told with its own cause. */
const ATTEMPTS_TOGETHER = 3;
/** kubectl sends ten requests of a kind at once, and from then on five a second. */
const DELETIONS = { items: 10, running: 3 };

interface Wish {
  readonly node: Node;
  readonly object: NodeObject;
  readonly last: boolean;
}

interface Leaver {
  readonly node: Node;
  readonly name: string;
}

/** What the cluster keeps under a node's name, as kubectl writes it. */
const objectsOf = ({ distribution }: Node, name: string): string[] => [
  `node/${name}`,
  `secret/${distributions[distribution].nodePasswordSecret(name)}`,
];

/** For an answer that is kept. A failure is shared by those who wait for it, but the servers may be back later in the run. */
function unlessItFails<T>(answer: Promise<T>, forget: () => void): Promise<T> {
  return answer.catch((thrown: unknown) => {
    forget();
    throw thrown;
  });
}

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
  private namesInUse?: Promise<Set<string>>;
  // Each kubectl is a process on the server, so what many workers ask at the same time is asked once.
  private readonly reads = new Batch((names: string[]) => this.read(names));
  private readonly decorations = new Batch((wishes: Wish[]) => this.decorateAll(wishes));
  private readonly deletions = new Batch((leavers: Leaver[]) => this.delete(leavers), DELETIONS);

  /** `known` is a server that has just been seen to answer. */
  constructor(
    private readonly run: Run,
    readonly servers: readonly Node[],
    known?: Kubectl,
  ) {
    this.found = known && Promise.resolve(known);
  }

  get traits(): Pick<ClusterTraits, "hasNetwork" | "hasOwnController"> {
    const all = this.servers.map(({ distribution, config }) => distributions[distribution].traits(config));
    return {
      hasNetwork: all.every((one) => one.hasNetwork) || this.servers.some(({ setup }) => setup?.chartCni),
      hasOwnController: all.every((one) => one.hasOwnController),
    };
  }

  kubectl(): Promise<Kubectl> {
    return (this.found ??= unlessItFails(Kubectl.find(this.run, this.servers), () => (this.found = undefined)));
  }

  /** A node needs one server only to get in. From then on it keeps its own list of them all. A guest is given one. */
  entry(role: Role): Promise<Entry> {
    const read = async (): Promise<Entry> => {
      const given = this.servers[0]?.join;
      if (given) return { kind: "join", ...given };
      const kubectl = await this.kubectl();
      return { kind: "join", url: joinUrlOf(kubectl.server), token: await kubectl.joinToken(role) };
    };
    const entry = this.entries.get(role) ?? unlessItFails(read(), () => this.entries.delete(role));
    this.entries.set(role, entry);
    return entry;
  }

  async node(name: string): Promise<NodeObject | undefined> {
    return (await this.reads.add(name)).find(({ metadata }) => metadata.name === name);
  }

  async nodes(): Promise<NodeObject[]> {
    const list = z.object({ items: z.array(nodeObject) });
    const kubectl = await this.kubectl();
    const words = ["nodes", ...(kubectl.asNode ? [`--field-selector=${kubectl.ownNode}`] : [])];
    return (await kubectl.get("list the nodes", words, list))?.items ?? [];
  }

  /** Whether the cluster had neither a Node nor a password of this node's name when the first new worker asked. */
  async isUnused(node: Node): Promise<boolean> {
    const list = async (): Promise<Set<string>> => {
      const words = ["get", "nodes,secrets", "--namespace=kube-system", "-o", "name"];
      return new Set((await (await this.kubectl()).run("list the names in use", words)).split("\n"));
    };
    const used = await (this.namesInUse ??= unlessItFails(list(), () => (this.namesInUse = undefined)));
    return !objectsOf(node, node.survey.nodeName).some((object) => used.has(object));
  }

  /** Sets the labels and taints. `object` saves a round trip where the Node was just seen. */
  async decorate(node: Node, object: NodeObject): Promise<void> {
    const name = node.survey.nodeName;
    for (let attempt = 1, current = object; ; attempt += 1) {
      const wish = { node, object: current, last: attempt === PATCH_ATTEMPTS };
      const done = await (attempt > ATTEMPTS_TOGETHER ? this.patch(wish) : this.decorations.add(wish));
      if (done.includes(`node/${name}`)) return;
      await sleep(attempt ** 2 * 100);
      const watched = this.watch.newest(current);
      current = watched === current ? ((await this.node(name)) ?? current) : watched;
    }
  }

  /** Deletes a Node, and the password that would keep another machine from taking its name. */
  forget(node: Node, name: string): Promise<void> {
    return this.deletions.add({ node, name });
  }

  private async read([name, ...more]: string[]): Promise<NodeObject[]> {
    if (name === undefined || more.length > 0) return this.nodes();
    const object = await (await this.kubectl()).get(`read node ${name}`, ["node", name], nodeObject);
    return object ? [object] : [];
  }

  /** Both of these give the Nodes that they changed, as `node/NAME`. */
  private async patch({ node, object, last }: Wish): Promise<string[]> {
    const kubectl = await this.kubectl();
    const name = node.survey.nodeName;
    const command = kubectl.command("patch", "node", name, "--type=merge", "--patch-file=/dev/stdin");
    const step = { name: `label node ${name}`, script: piped(JSON.stringify(decoration(object, node)), command) };
    const outcome = await kubectl.remote.attempt(step);
    if (outcome.ok) return [`node/${name}`];
    // The kubelet and the controllers write to a new Node several times in its first seconds.
    if (last || !(outcome.stderr.includes("Conflict") || isPassing(outcome.stderr)))
      throw kubectl.remote.failure(step, outcome);
    return [];
  }

  /** kubectl has no patch for many objects. A replacement fails where the Node has changed meanwhile. */
  private async replace(wishes: readonly Wish[]): Promise<string[]> {
    const kubectl = await this.kubectl();
    const items = wishes.map(({ node, object }) => decorated(object, node));
    const command = kubectl.command("replace", "--validate=false", "-o", "name", "-f", "-");
    const script = piped(JSON.stringify({ apiVersion: "v1", kind: "List", items }), command);
    return (await kubectl.remote.attempt({ name: "label the nodes", script })).stdout.split("\n");
  }

  private decorateAll(wishes: readonly Wish[]): Promise<string[]> {
    const fresh = wishes.map((wish) => ({ ...wish, object: this.watch.newest(wish.object) }));
    return fresh[0] && fresh.length === 1 ? this.patch(fresh[0]) : this.replace(fresh);
  }

  private async delete(leavers: readonly Leaver[]): Promise<void> {
    const kubectl = await this.kubectl();
    const objects = leavers.flatMap(({ node, name }) => objectsOf(node, name));
    const words = ["delete", "--namespace=kube-system", ...objects, "--ignore-not-found", kubectl.timeoutFlag];
    await kubectl.run(`delete node ${listed(leavers.map(({ name }) => name))}`, words);
  }
}
