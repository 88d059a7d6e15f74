import { type Diagnostic, DiagnosticError, diagnosticsOf, type Where } from "../diagnostics/diagnostic";
import { secretValuesOf } from "../distributions/config";
import { Fleet } from "../host/fleet";
import type { Remote } from "../host/remote";
import { passwordsIn } from "../platform/proxy";
import { componentOf, type Node } from "../spec/node";
import { Releases } from "./releases";
import type { Rollout } from "./rollout";

/** What all operations of a run share about one cluster. */
export interface ClusterRun {
  readonly rollout: Rollout;
  /** What the program lets this run delete. Without a gate, nothing. */
  readonly allowDataLoss: readonly string[];
  /** The nodes that the program wants, by machine id. */
  readonly machines: ReadonlyMap<string, Node>;
}

/** What one operation works with. The fleet and the releases are shared by all operations of a run. */
export interface Run {
  readonly fleet: Fleet;
  readonly releases: Releases;
  readonly clusterOf: (id: string) => ClusterRun;
  /** Says which step is under way, or what is being waited for. */
  readonly progress: (step: string, detail?: string) => void;
  /** Reports a finding that does not stop the operation. */
  readonly report: (diagnostic: Diagnostic) => void;
}

/** For a caller that wants only a gate's verdict. */
export const quietRun = (): Run => ({
  fleet: new Fleet(),
  releases: new Releases(),
  clusterOf: () => {
    throw new Error("A run that only checks changes no cluster.");
  },
  progress: () => undefined,
  report: () => undefined,
});

export const whereOf = (node: Node): Where => ({ resource: componentOf(node), host: node.host });

export function reach(run: Run, node: Node): Promise<Remote> {
  run.fleet.redactor.add(...secretValuesOf(node.config), ...passwordsIn(node.setup?.proxy));
  return run.fleet.reach(node.access, whereOf(node), {
    pins: node.survey.pins,
    timeoutMs: node.timeouts.connect * 1000,
    commandSeconds: node.timeouts.command,
    progress: run.progress,
  });
}

/** For a `catch` where an explained failure only means that there is no answer. */
export const noAnswer = (thrown: unknown): undefined => void diagnosticsOf(thrown);

/** The machine is off, or another one has its address. A refused login is neither: it is there, and can be fixed. */
export const isGone = (thrown: unknown): boolean =>
  diagnosticsOf(thrown).some(({ code }) => code === "ssh/unreachable" || code === "ssh/host-key-changed");

/** Lets all work end, then fails with every failure at once. */
export async function allOf<T>(work: readonly Promise<T>[]): Promise<T[]> {
  const settled = await Promise.allSettled(work);
  const failures = settled.flatMap((result) => (result.status === "rejected" ? diagnosticsOf(result.reason) : []));
  if (failures.length > 0) throw new DiagnosticError(...failures);
  return Promise.all(work);
}
