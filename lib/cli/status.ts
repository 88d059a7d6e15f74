import { readStatus, type Status } from "../cluster/status";
import { Fleet } from "../host/fleet";
import { DEFAULT_TIMEOUTS } from "../spec/pool";
import type { Options } from "./options";

export async function status({ machines, timeout = DEFAULT_TIMEOUTS.connect }: Options): Promise<Status> {
  const fleet = new Fleet();
  try {
    return await readStatus(fleet, machines, timeout);
  } finally {
    await fleet.close();
  }
}
