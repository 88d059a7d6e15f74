import { z } from "zod";
import { labels, selecting } from "./labels.mjs";
import { attach, detach } from "./networks.mjs";
import { nextId } from "./project.mjs";
import { accept, invalid, notFound, Refusal, unprocessable } from "./refusal.mjs";

const port = z.int().min(1).max(65535);
const algorithm = z.object({ type: z.enum(["round_robin", "least_connections"]) });
const service = z.object({
  protocol: z.enum(["tcp", "http", "https"]),
  listen_port: port,
  destination_port: port,
  proxyprotocol: z.boolean().default(false),
  health_check: z
    .object({
      protocol: z.enum(["tcp", "http"]),
      port,
      interval: z.int().min(3).max(60),
      timeout: z.int().min(1).max(60),
      retries: z.int().min(0).max(5),
      http: z.looseObject({}).optional(),
    })
    .optional(),
});
const use_private_ip = z.boolean().default(false);
const target = z.discriminatedUnion("type", [
  z.object({ type: z.literal("server"), server: z.object({ id: z.int() }), use_private_ip }),
  z.object({ type: z.literal("label_selector"), label_selector: z.object({ selector: z.string() }), use_private_ip }),
]);
const request = z.object({
  name: z.string().min(1).max(128),
  load_balancer_type: z.string(),
  location: z.string().optional(),
  network_zone: z.string().optional(),
  algorithm: algorithm.default({ type: "round_robin" }),
  labels: labels.default({}),
  network: z.int().optional(),
  public_interface: z.boolean().default(true),
  services: z.array(service).default([]),
  targets: z.array(target).default([]),
});

const identityOf = (target) => target.server?.id ?? target.label_selector.selector;

function addressOf(balancer, target, server) {
  if (!target.use_private_ip) return server.public_net.ipv4?.ip;
  return server.private_net.find((link) => link.network === balancer.private_net[0]?.network)?.ip;
}

/** The servers behind one target, each with the address at which the load balancer reaches it. */
export const backendsOf = (project, balancer, target) =>
  project
    .all("servers")
    .filter(target.server ? ({ id }) => id === target.server.id : selecting(target.label_selector.selector))
    .map((server) => ({ id: server.id, address: addressOf(balancer, target, server) }))
    .filter(({ address }) => address);

function withHealthCheck(fields) {
  const health_check = { protocol: "tcp", port: fields.destination_port, interval: 15, timeout: 10, retries: 3 };
  return { health_check, ...fields };
}

function addService(balancer, fields) {
  if (balancer.services.some((other) => other.listen_port === fields.listen_port)) {
    throw unprocessable("source_port_already_used", "the source port is already in use");
  }
  if (balancer.services.length >= balancer.load_balancer_type.max_services) {
    throw new Refusal(403, "resource_limit_exceeded", "service limit exceeded");
  }
  balancer.services.push(withHealthCheck(fields));
}

function addTarget(project, balancer, fields) {
  if (balancer.targets.some((other) => identityOf(other) === identityOf(fields))) {
    throw unprocessable("target_already_defined", "the target is already defined");
  }
  if (fields.use_private_ip && balancer.private_net.length === 0) {
    throw unprocessable("load_balancer_not_attached_to_network", "the load balancer is not attached to a network");
  }
  if (fields.server) {
    const server = project.get("servers", fields.server.id);
    if (server.location.network_zone !== balancer.location.network_zone)
      throw invalid("server", "is in another network zone");
    if (!addressOf(balancer, fields, server)) {
      throw fields.use_private_ip
        ? unprocessable("server_not_attached_to_network", "the server is not attached to the load balancer's network")
        : unprocessable("missing_ipv4", "the server has no public IPv4 address");
    }
  } else selecting(fields.label_selector.selector);
  if (balancer.targets.length >= balancer.load_balancer_type.max_targets) {
    throw new Refusal(403, "resource_limit_exceeded", "target limit exceeded");
  }
  balancer.targets.push(fields);
}

function typeNamed(project, name) {
  const type = project.find("load_balancer_types", name);
  if (!type) throw invalid("load_balancer_type", `${name} not found`);
  return type;
}

function create(project, body) {
  const fields = accept(request, body);
  if (Boolean(fields.location) === Boolean(fields.network_zone))
    throw invalid("location", "give either location or network_zone");
  const location = project
    .all("locations")
    .find(({ name, network_zone }) => name === fields.location || network_zone === fields.network_zone);
  if (!location) throw invalid(fields.location ? "location" : "network_zone", "not found");
  project.refuseTakenName("load_balancers", fields.name);
  const balancer = {
    ...{ id: nextId(), name: fields.name, labels: fields.labels, algorithm: fields.algorithm, location },
    ...{ private_net: [], services: [], targets: [], protection: { delete: false } },
    load_balancer_type: typeNamed(project, fields.load_balancer_type),
  };
  if (fields.network) attach(project, balancer, { network: fields.network });
  for (const service of fields.services) addService(balancer, service);
  for (const target of fields.targets) addTarget(project, balancer, target);
  const ipv4 = { ip: project.site.lease(balancer.id), dns_ptr: null };
  const ipv6 = { ip: `fd6b:7562:ffff::${(balancer.id & 0xffff).toString(16)}`, dns_ptr: null };
  return project.add("load_balancers", { ...balancer, public_net: { enabled: fields.public_interface, ipv4, ipv6 } });
}

function viewTarget(project, balancer, target) {
  const backends = backendsOf(project, balancer, target).map(({ id, address }) => ({
    type: "server",
    server: { id },
    use_private_ip: target.use_private_ip,
    health_status: balancer.services.map(({ listen_port }) => ({
      listen_port,
      status: project.site.health(balancer.id, listen_port, address),
    })),
  }));
  return target.server ? (backends[0] ?? target) : { ...target, targets: backends };
}

function serviceIndex(balancer, listenPort) {
  const index = balancer.services.findIndex((service) => service.listen_port === listenPort);
  if (index < 0) throw notFound("service");
  return index;
}

export const loadBalancers = {
  create,
  view: (project, balancer) => ({
    ...balancer,
    private_net: balancer.private_net.map(({ network, ip }) => ({ network, ip })),
    targets: balancer.targets.map((target) => viewTarget(project, balancer, target)),
  }),
  actions: {
    add_service: (_, balancer, body) => addService(balancer, accept(service, body)),
    update_service(_, balancer, body) {
      const index = serviceIndex(balancer, body.listen_port);
      balancer.services[index] = accept(service, { ...balancer.services[index], ...body });
    },
    delete_service: (_, balancer, body) => balancer.services.splice(serviceIndex(balancer, body.listen_port), 1),
    add_target: (project, balancer, body) => addTarget(project, balancer, accept(target, body)),
    remove_target(_, balancer, body) {
      const index = balancer.targets.findIndex((other) => identityOf(other) === identityOf(accept(target, body)));
      if (index < 0) throw notFound("target");
      balancer.targets.splice(index, 1);
    },
    attach_to_network(project, balancer, body) {
      if (balancer.private_net.length > 0) {
        throw unprocessable("load_balancer_already_attached", "the load balancer is already attached to a network");
      }
      attach(project, balancer, body);
    },
    detach_from_network: (_, balancer, { network }) => detach(balancer, network),
    enable_public_interface: (_, balancer) => (balancer.public_net.enabled = true),
    disable_public_interface: (_, balancer) => (balancer.public_net.enabled = false),
    change_algorithm: (_, balancer, body) => (balancer.algorithm = accept(algorithm, body)),
    change_type(project, balancer, body) {
      balancer.load_balancer_type = typeNamed(project, body.load_balancer_type);
    },
  },
};
