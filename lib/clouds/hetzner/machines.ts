import * as pulumi from "@pulumi/pulumi";
import { type Cloud, type CloudMachines, MachineSource, type SourceContext } from "../../components/cloud";
import { isCidr } from "../../spec/address";
import { componentOf } from "../../spec/node";
import { shapeOf } from "../making";
import { namePool } from "../naming";
import type { HetznerMachinesArgs } from "./args";
import type { Bastion } from "./bastion";
import { createLoadBalancer } from "./load-balancer";
import { numeric, type Project } from "./project";
import { DEFAULT_NAMESERVERS, routeOut } from "./routing";
import { hcloud } from "./sdk";
import { createServer } from "./server";
import { DEFAULT_IMAGE, DEFAULT_NETWORK, shapeArgs } from "./spec";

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
    const { role, parent, controlPlane, apiPort } = context;
    const resource = componentOf(context);
    const shape = shapeOf(shapeArgs, args, context);
    const { count, public: isPublic = true } = shape;
    const { base, vms } = namePool((...parts) => project.nameOf(...parts), context, shape);
    const balancer = role === "server" ? (args.loadBalancer ?? (count > 1 || !isPublic ? "public" : "none")) : "none";
    this.supplier.order({
      resource,
      property: "machines",
      names: vms.map(({ name }) => name),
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
    const groupOf = this.placement(parent);
    const labels = pulumi.output(args.labels).apply((given) => ({ ...given, [POOL_LABEL]: base }));
    const locations = pulumi
      .all([args.locations, project.args.location])
      .apply(([given, fallback]) => given ?? [fallback]);
    return {
      machines: vms.map(({ name, group }, index) =>
        createServer(project, context, {
          name,
          type: args.type,
          image: args.image ?? DEFAULT_IMAGE,
          location: locations.apply((all) => all[index % all.length] ?? ""),
          labels,
          userData: args.userData,
          atBoot,
          placementGroupId: groupOf(group),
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

  private placement(parent: pulumi.Resource): (group: string) => pulumi.Input<number> | undefined {
    const { project } = this.supplier;
    const { placement = "spread" } = this.args;
    if (placement !== "spread") return () => (placement === "none" ? undefined : numeric(placement.id));
    const groups = new Map<string, pulumi.Output<number>>();
    return (name) => {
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
