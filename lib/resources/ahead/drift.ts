import { ClusterApi } from "../../cluster/kubernetes/api";
import type { NodeObject } from "../../cluster/kubernetes/node-object";
import {
  describeWorkerDrift,
  findRegistrationFault,
  findWorkerDrift,
  parseRegistrationFault,
  type RegistrationFault,
  registrationScript,
} from "../../cluster/nodes/drift";
import { getLayout } from "../../cluster/nodes/installation";
import { describeStaged, isStaged, reportStagedScript } from "../../cluster/nodes/stage";
import { ignoreDiagnosticError, readReport, type Run } from "../../cluster/run";
import { observeScript, parseServiceState } from "../../host/observe";
import { joinScripts } from "../../host/shell";
import type { Node } from "../../spec/state/node";
import { getOrCreate } from "../../util/cache";
import { computeDigest } from "../../util/digest";
import { isWorthWorkingAhead, Jobs, silence } from "./jobs";

// After a failed update the resources have other nodes than their preflight. They then find no job, and look themselves.
const getHostKey = (node: Node): string =>
  computeDigest(JSON.stringify([describeStaged(node), node.access, node.survey.pins]));
const getAgentKey = (node: Node): string => computeDigest(JSON.stringify(node));

/** A refresh reads a pool's Preflight first. That has all of its nodes, and so can look at them at once. */
class EarlyDrift {
  private readonly hosts = new Jobs<boolean>();
  private readonly agents = new Jobs<string | undefined>();
  /** By the cluster's id. */
  private readonly servers = new Map<string, readonly Node[]>();
  private readonly lists = new Map<string, Promise<NodeObject[] | undefined>>();

  begin(run: Run, nodes: readonly Node[]): void {
    if (nodes[0]?.role === "server") this.servers.set(nodes[0].clusterId, nodes);
    const workers = nodes.filter(({ role, maintenance }) => role === "agent" && !maintenance);
    if (isWorthWorkingAhead(workers.length)) for (const node of workers) this.lookAt(silence(run), node);
  }

  /** One command serves the worker's Host and its Agent. */
  private lookAt(run: Run, node: Node): void {
    const script = joinScripts(observeScript(getLayout(node)), reportStagedScript(node));
    const looking = readReport(run, node, { name: "look at the service", script });
    const staged = looking.then((report) => report.has("staged"));
    const drift = looking.then(async (report) =>
      describeWorkerDrift(node, await this.readRegistration(run, node), parseServiceState(report)),
    );
    this.hosts.add(getHostKey(node), staged);
    this.agents.add(getAgentKey(node), drift);
  }

  /** The servers list all Nodes at once. Where they are not known, or do not answer, each worker reads its own. */
  private async readRegistration(run: Run, node: Node): Promise<RegistrationFault | undefined> {
    const servers = node.join ? undefined : this.servers.get(node.clusterId);
    const objects =
      servers &&
      (await getOrCreate(this.lists, node.clusterId, () =>
        new ClusterApi(run, servers).listNodes().catch(ignoreDiagnosticError),
      ));
    if (objects) return findRegistrationFault(objects.find(({ metadata }) => metadata.name === node.survey.nodeName));
    const step = { name: "look at its Node", script: registrationScript(node) };
    return parseRegistrationFault(await readReport(run, node, step));
  }

  isStaged(run: Run, node: Node): Promise<boolean> {
    return this.hosts.take(getHostKey(node)) ?? isStaged(run, node);
  }

  findWorkerDrift(run: Run, node: Node): Promise<string | undefined> {
    return this.agents.take(getAgentKey(node)) ?? findWorkerDrift(run, node);
  }
}

export const earlyDrift = new EarlyDrift();
