import { z } from "zod";
import { labels } from "./labels.mjs";
import { accept, unprocessable } from "./refusal.mjs";

const request = z.object({ name: z.string().min(1), type: z.literal("spread"), labels: labels.default({}) });

const membersOf = (project, group) => project.all("servers").filter((server) => server.group === group);

export function groupWithRoom(project, id) {
  const group = project.get("placement_groups", id);
  if (membersOf(project, group).length < 10) return group;
  throw unprocessable("service_error", `placement group ${id} contains already 10 servers`);
}

export const placementGroups = {
  view: (project, group) => ({ ...group, servers: membersOf(project, group).map(({ id }) => id) }),
  create(project, body) {
    const fields = accept(request, body);
    project.refuseTakenName("placement_groups", fields.name);
    return project.add("placement_groups", fields);
  },
  release(project, group) {
    if (membersOf(project, group).length > 0) throw unprocessable("resource_in_use", "placement group is in use");
  },
};
