import { DiagnosticError, error } from "../diagnostics/diagnostic";
import type { Node } from "../spec/node";
import { type Run, whereOf } from "./run";

/** Restarts the working nodes of one pool one at a time, and no further once one has failed. */
export class Rollout {
  private last: Promise<unknown> = Promise.resolve();
  private readonly repairs: Promise<unknown>[] = [];
  private failed?: string;

  /** A node that is down already has nothing to lose, and shows whether the change works before a healthy one has to. */
  repair(node: Node, work: () => Promise<void>): Promise<void> {
    const done = this.noting(node, work);
    this.repairs.push(done);
    return done;
  }

  inTurn(run: Run, node: Node, work: () => Promise<void>): Promise<void> {
    run.progress("waiting for its turn to restart");
    const done = this.last.then(async () => {
      await Promise.allSettled(this.repairs);
      if (this.failed === undefined) return this.noting(node, work);
      const observed = `Node ${node.survey.nodeName} was left running as it was, because ${this.failed} failed first.`;
      throw new DiagnosticError(error("node/not-ready", observed, `Fix ${this.failed}, and run again.`, whereOf(node)));
    });
    this.last = done.catch(() => undefined);
    return done;
  }

  private async noting(node: Node, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (thrown) {
      this.failed ??= node.survey.nodeName;
      throw thrown;
    }
  }
}
