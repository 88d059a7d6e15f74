import { setImmediate as nextTurn } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import type { Diagnostic } from "../diagnostics/diagnostic";
import { Child } from "../resources/stub";
import { isRecord } from "../spec/values";
import type { Cloud } from "./cloud";

/** What one cluster asks of a cloud's gate. */
export interface Applicant {
  readonly preflight: unknown;
  readonly timeouts: unknown;
  readonly controller: { readonly csi: pulumi.Input<boolean> } | undefined;
  readonly findings: () => Promise<Diagnostic[]>;
}

/** The gate tests what any of the controllers will need. */
function controllerOf(applicants: readonly Applicant[]): Applicant["controller"] {
  const wishes = applicants.flatMap(({ controller }) => (controller ? [controller.csi] : []));
  return wishes.length === 0 ? undefined : { csi: pulumi.all(wishes).apply((all) => all.includes(true)) };
}

/** One setting for the clusters that share the gate. */
const agreed = (settings: unknown[], rule: "strictestPreflight" | "longestConnect"): unknown =>
  settings.length < 2
    ? settings[0]
    : pulumi.all(settings).apply(async (known) => (await import("../spec/strictest.js"))[rule](known));

/** The CloudCredentials resource for all that the program asks of one cloud in one go. */
export class CloudGate {
  readonly resource: Child;
  readonly errors: pulumi.Output<number>;
  /** What the inspector kept. A preview knows it too. */
  readonly facts: pulumi.Output<unknown>;
  readonly applicants = new Set<Applicant>();
  open = true;

  constructor(cloud: Cloud, name: string, title: string) {
    // A bad worker pool has to stop the servers' VMs too, so the gate waits until the program has declared it.
    const applicants = nextTurn().then(() => {
      this.open = false;
      return [...this.applicants];
    });
    const preview = pulumi.runtime.isDryRun();
    const gate = new Child(
      "CloudCredentials",
      name,
      {
        spec: {
          resource: title,
          inspector: applicants.then(() => cloud.inspector),
          preview,
          watched: applicants.then((all) => all.length > 0),
        },
        subject: applicants.then((all) => cloud.checkSubject(controllerOf(all))),
        preflight: applicants.then((all) =>
          agreed(
            all.map((one) => one.preflight),
            "strictestPreflight",
          ),
        ),
        timeouts: applicants.then((all) =>
          agreed(
            all.map((one) => one.timeouts),
            "longestConnect",
          ),
        ),
        // At preview each pool's own gate runs, and reports these.
        findings: applicants.then(async (all) =>
          preview ? [] : (await Promise.all(all.map(({ findings }) => findings()))).flat(),
        ),
      },
      { parent: cloud },
    );
    this.resource = gate;
    this.facts = gate.spec.apply((spec) => (isRecord(spec) ? spec.facts : undefined));
    this.errors = gate.spec.apply((spec) => (isRecord(spec) && typeof spec.errors === "number" ? spec.errors : 0));
  }
}

const gates = new WeakMap<Cloud, CloudGate[]>();

export function openGate(cloud: Cloud): CloudGate {
  const earlier = gates.get(cloud) ?? [];
  const last = earlier.at(-1);
  if (last?.open) return last;
  const gate = new CloudGate(
    cloud,
    last ? `${cloud.name}/${earlier.length + 1}` : cloud.name,
    `${cloud.constructor.name} ${JSON.stringify(cloud.name)}`,
  );
  gates.set(cloud, [...earlier, gate]);
  return gate;
}

/** The gate that a cloud's provider, and whatever else it makes for all pools, has to depend on. */
export const credentialsGate = (cloud: Cloud): pulumi.Resource => openGate(cloud).resource;

/** What the cloud's inspector keeps in its notes at that gate. */
export const cloudFacts = (cloud: Cloud): pulumi.Output<unknown> => openGate(cloud).facts;
