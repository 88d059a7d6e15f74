import { error, info } from "../../cloud/controller/log.mjs";

/** Gives each Node's pod range a route in the network. */
export async function addRoutes(cloud, nodes) {
  const path = `/networks/${cloud.network.id}`;
  const { network } = await cloud.send(path);
  for (const node of nodes) {
    const { podCIDR: destination } = node.spec;
    if (!destination || network.routes.some((route) => route.destination === destination)) continue;
    try {
      const server = await cloud.serverOf(node);
      if (!server) throw new Error("server not found");
      await cloud.send(`${path}/actions/add_route`, { destination, gateway: cloud.privateAddressOf(server) });
      info("route_controller", `Created route for node ${node.metadata.name} ${destination}`);
    } catch (failure) {
      error(
        "route_controller",
        `Could not create route ${destination} for node ${node.metadata.name}: ${failure.message}`,
      );
    }
  }
}
