import * as pulumi from "@pulumi/pulumi";
import { type Cloud, type CloudMachines, MachineSource, type SourceContext } from "../../components/cloud";
import { refuseArgument } from "../../components/refuse";
import { isCidr } from "../../spec/address";
import { componentOf } from "../../spec/node";
import type { HetznerMachinesArgs } from "./args";
import type { Bastion } from "./bastion";
import { createLoadBalancer } from "./load-balancer";
import { numeric, type Project } from "./project";
import { DEFAULT_NAMESERVERS, routeOut } from "./routing";
import { hcloud } from "./sdk";
import { createServer } from "./server";
import { DEFAULT_IMAGE, DEFAULT_NETWORK, generationSuffix, SERVERS_IN_A_GROUP, shapeArgs } from "./spec";

/** What the gate is told of one pool's VMs. */
export interface Order {
  readonly resource?: string;
  readonly property: string;
  readonly names: readonly string[];
  readonly args: unknown;
  /** It gets a public load balancer without having asked for one. */
  readonly balancedByDefault?: boolean;
}

export interface Supplier {
  readonly project: Project;
  readonly order: (order: Order) => void;
  readonly bastion: (context: SourceContext) => Bastion;
}

const POOL_LABEL = "kubewright/pool";

export class HetznerMachines extends MachineSource {
  readonly cloud: Cloud;
  readonly network: string | undefined;

  constructor(
    private readonly supplier: Supplier,
    private readonly args: HetznerMachinesArgs,
  ) {
    super();
    const {
      cloud,
      args: { network = { cidr: DEFAULT_NETWORK } },
    } = supplier.project;
    this.cloud = cloud;
    this.network =
      "cidr" in network && typeof network.cidr === "string" && isCidr(network.cidr) ? network.cidr : undefined;
  }

  create(context: SourceContext): CloudMachines {
    const { args } = this;
    const { project } = this.supplier;
    const { role, parent, pool, controlPlane, apiPort } = context;
    const resource = componentOf(context);
    const shape = shapeArgs.safeParse(args);
    if (!shape.success) {
      const [issue] = shape.error.issues;
      refuseArgument(parent, resource, `machines.${String(issue?.path[0])}`, `a valid plain value (${issue?.message})`);
    }
    const { count, generation, public: isPublic = true } = shape.data;
    const base = project.nameOf(controlPlane, role === "server" ? "server" : pool);
    const names = Array.from({ length: count }, (_, index) =>
      project.nameOf(
        controlPlane,
        role === "server" ? "server" : pool,
        index + 1,
        generationSuffix(Array.isArray(generation) ? generation[index] : generation),
      ),
    );
    const balancer = role === "server" ? (args.loadBalancer ?? (count > 1 || !isPublic ? "public" : "none")) : "none";
    this.supplier.order({
      resource,
      property: "machines",
      names,
      args,
      balancedByDefault: balancer === "public" && args.loadBalancer === undefined,
    });
    if (count === 0) return { machines: [] };

    const exposure = isPublic
      ? { firewallId: project.firewall(base, role === "server" ? apiPort : undefined, parent) }
      : this.supplier.bastion(context);
    const atBoot = isPublic
      ? undefined
      : pulumi.output(project.args.nameservers).apply((given) => routeOut(given ?? DEFAULT_NAMESERVERS).source);
    const groupOf = this.placement(base, parent);
    const labels = pulumi.output(args.labels).apply((given) => ({ ...given, [POOL_LABEL]: base }));
    const locations = pulumi
      .all([args.locations, project.args.location])
      .apply(([given, fallback]) => given ?? [fallback]);
    return {
      machines: names.map((name, index) =>
        createServer(project, context, {
          name,
          type: args.type,
          image: args.image ?? DEFAULT_IMAGE,
          location: locations.apply((all) => all[index % all.length] ?? ""),
          labels,
          userData: args.userData,
          atBoot,
          placementGroupId: groupOf(index),
          exposure,
        }),
      ),
      loadBalancer:
        balancer === "none"
          ? undefined
          : createLoadBalancer(
              project,
              context,
              project.nameOf(controlPlane, "api"),
              { ...project.labels, [POOL_LABEL]: base },
              balancer === "public",
            ),
    };
  }

  /** Each generation has groups of its own, since a full group has no room for a VM's successor. */
  private placement(base: string, parent: pulumi.Resource): (index: number) => pulumi.Input<number> | undefined {
    const { project } = this.supplier;
    const { placement = "spread", generation } = this.args;
    if (placement !== "spread") return () => (placement === "none" ? undefined : numeric(placement.id));
    const groups = new Map<string, pulumi.Output<number>>();
    return (index) => {
      const suffix = generationSuffix(Array.isArray(generation) ? generation[index] : generation);
      const name = [base, Math.floor(index / SERVERS_IN_A_GROUP) + 1, suffix].filter(Boolean).join("-");
      const id =
        groups.get(name) ??
        numeric(
          project.make(
            "placementGroup",
            hcloud.PlacementGroup,
            name,
            { name, type: "spread", labels: project.labels },
            { parent },
          ).id,
        );
      groups.set(name, id);
      return id;
    };
  }
}
