import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { labels, selecting } from "./labels.mjs";
import { cidr } from "./ranges.mjs";
import { accept, Refusal, unprocessable } from "./refusal.mjs";

const ranges = z
  .array(z.union([cidr, z.cidrv6()]))
  .max(100)
  .default([]);
const isPort = (text) => /^(any|\d+(-\d+)?)$/.test(text) && (text.match(/\d+/g) ?? []).every((n) => n > 0 && n < 65536);

const rule = z
  .object({
    direction: z.enum(["in", "out"]),
    protocol: z.enum(["tcp", "udp", "icmp", "esp", "gre"]),
    port: z.string().refine(isPort, "not a port or a range of ports").nullable().default(null),
    source_ips: ranges,
    destination_ips: ranges,
    description: z.string().max(255).nullable().default(null),
  })
  .refine(
    ({ protocol, port }) => ["tcp", "udp"].includes(protocol) === (port !== null),
    "tcp and udp alone need a port",
  )
  .refine(
    ({ direction, source_ips, destination_ips }) =>
      source_ips.length > 0 === (direction === "in") && destination_ips.length > 0 === (direction === "out"),
    "an inbound rule needs source_ips, an outbound one destination_ips",
  );
const rules = z.array(rule).max(50);
const subjects = z.array(
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("server"), server: z.object({ id: z.int() }) }),
    z.object({ type: z.literal("label_selector"), label_selector: z.object({ selector: z.string() }) }),
  ]),
);
const request = z.object({
  name: z.string().min(1).max(128),
  labels: labels.default({}),
  rules: rules.default([]),
  apply_to: subjects.default([]),
});

export const isPublic = ({ public_net }) => Boolean(public_net.ipv4 ?? public_net.ipv6);

const covers = (subject, server) =>
  subject.server
    ? subject.server.id === server.id
    : isPublic(server) && selecting(subject.label_selector.selector)(server);

export const firewallsOf = (project, server) =>
  project.all("firewalls").filter((firewall) => firewall.applied_to.some((subject) => covers(subject, server)));

export const withoutPublicInterface = () =>
  unprocessable("incompatible_network_type", "firewalls need a server with a public network interface");

function apply(project, firewall, subject) {
  if (firewall.applied_to.some((other) => isDeepStrictEqual(other, subject))) {
    throw unprocessable("firewall_already_applied", "firewall is already applied to resource");
  }
  if (subject.server) {
    const server = project.find("servers", subject.server.id);
    if (!server) throw new Refusal(404, "firewall_resource_not_found", "resource not found");
    if (!isPublic(server)) throw withoutPublicInterface();
    if (firewallsOf(project, server).length >= 5) {
      throw new Refusal(403, "resource_limit_exceeded", "firewalls per server limit exceeded");
    }
  } else selecting(subject.label_selector.selector);
  firewall.applied_to.push(subject);
}

export const firewalls = {
  view: (project, firewall) => ({
    ...firewall,
    applied_to: firewall.applied_to.map((subject) => {
      if (subject.server) return subject;
      const servers = project.all("servers").filter((server) => covers(subject, server));
      return { ...subject, applied_to_resources: servers.map(({ id }) => ({ type: "server", server: { id } })) };
    }),
  }),
  create(project, body) {
    const { apply_to, ...fields } = accept(request, body);
    project.refuseTakenName("firewalls", fields.name);
    const firewall = { ...fields, applied_to: [] };
    for (const subject of apply_to) apply(project, firewall, subject);
    return project.add("firewalls", firewall);
  },
  release(_, { id, applied_to }) {
    if (applied_to.length > 0) throw unprocessable("resource_in_use", `firewall with ID ${id} is still in use`);
  },
  actions: {
    set_rules(_, firewall, body) {
      firewall.rules = accept(z.object({ rules }), body).rules;
    },
    apply_to_resources(project, firewall, body) {
      for (const subject of accept(z.object({ apply_to: subjects }), body).apply_to) apply(project, firewall, subject);
    },
    remove_from_resources(_, firewall, body) {
      for (const subject of accept(z.object({ remove_from: subjects }), body).remove_from) {
        const index = firewall.applied_to.findIndex((other) => isDeepStrictEqual(other, subject));
        if (index < 0) throw new Refusal(404, "firewall_resource_not_found", "resource not found");
        firewall.applied_to.splice(index, 1);
      }
    },
  },
};
