import { DiagnosticError, error } from "../diagnostics/diagnostic";
import { type ControllerPods, UNINITIALIZED } from "../spec/controller";
import type { Node } from "../spec/node";
import type { ClusterApi } from "./api";
import { examineController, type Reason } from "./controller-health";
import { hasTaint, type NodeObject } from "./node-object";
import { type Run, whereOf } from "./run";

const SECONDS_BETWEEN_LOOKS = 5;
/** A controller that was just given a new token needs a moment to replace its pod. */
const LOOKS_THAT_MUST_AGREE = 3;

/** Waits for a cloud controller to take the taint off nodes. One look at the controller serves all of them. */
export class Initialization {
  private look?: { readonly at: number; readonly reasonFor: Promise<(nodeName: string) => Reason> };

  /** `pods` is absent where the program deploys no controller. */
  constructor(
    private readonly run: Run,
    private readonly api: ClusterApi,
    private readonly pods: ControllerPods | "elsewhere" | undefined,
  ) {}

  async of(node: Node): Promise<void> {
    const { nodeName } = node.survey;
    const deadline = Date.now() + node.timeouts.ready * 1000;
    const done = (object: NodeObject): boolean => !hasTaint(object, UNINITIALIZED);
    for (let agreeing = 0; ;) {
      const object = await this.api.watch.until(nodeName, SECONDS_BETWEEN_LOOKS, done);
      if (object && done(object)) return;
      this.run.progress("waiting for the cloud controller", nodeName);
      const { text, lasting } = await this.reason(nodeName);
      agreeing = lasting ? agreeing + 1 : 0;
      if (agreeing < LOOKS_THAT_MUST_AGREE && Date.now() < deadline) continue;
      const observed = `Node ${nodeName} keeps the taint ${UNINITIALIZED}, so pods stay Pending.\n${text}`;
      const fix = this.pods
        ? "Remove the cause, and run `pulumi up` again."
        : "Pass a CloudControllerManager to the ControlPlane, or stop asking for an external controller.";
      throw new DiagnosticError(error("node/uninitialized", observed, fix, whereOf(node)));
    }
  }

  private async reason(nodeName: string): Promise<Reason> {
    const { pods } = this;
    if (pods === "elsewhere") return { text: "See the log of the cluster's cloud controller.", lasting: false };
    if (pods === undefined) {
      const builtIn = this.api.traits.hasOwnController;
      return {
        text: builtIn ? "The built-in cloud controller has not seen it." : "The program deploys no cloud controller.",
        lasting: !builtIn,
      };
    }
    if (this.look === undefined || Date.now() - this.look.at > (SECONDS_BETWEEN_LOOKS - 1) * 1000) {
      this.look = { at: Date.now(), reasonFor: this.api.kubectl().then((kubectl) => examineController(kubectl, pods)) };
    }
    return (await this.look.reasonFor)(nodeName);
  }
}
