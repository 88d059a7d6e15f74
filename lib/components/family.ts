import { setImmediate as nextTurn } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { Child } from "../resources/stub";

/** A control plane and its pools, as far as the program has declared them. */
export class Family {
  private readonly hosts: string[] = [];
  private readonly errorCounts: pulumi.Output<number>[] = [];
  private refused = false;

  constructor(
    private readonly name: string,
    private readonly controlPlane: pulumi.Resource,
  ) {}

  /** Adds a pool's hosts, and gives those of all pools once the program has had its turn to declare them. */
  async namedHosts(hosts: readonly string[]): Promise<string[]> {
    this.hosts.push(...hosts);
    await nextTurn();
    return this.hosts;
  }

  /** Fails a preview in which this gate found errors, but only after every other gate has reported its own. */
  watch(errors: pulumi.Output<number>): void {
    this.errorCounts.push(errors);
    errors.apply((count) => {
      if (count === 0 || this.refused) return;
      this.refused = true;
      const total = pulumi.all(this.errorCounts).apply((counts) => counts.reduce((sum, one) => sum + one, 0));
      new Child("Refusal", this.name, { errors: total }, { parent: this.controlPlane });
    });
  }
}
