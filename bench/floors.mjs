// The floors: the shortest time in which the engine, and the hosts, do each job without this library.
import { join } from "node:path";
import { measureHosts, nextVersion, serverConfig, version } from "./hosts.mjs";

/** The command for one job of floor.sh. */
export function buildFloorCommand(job, { servers, workers, mirror, version }, user = "pi") {
  const config = Object.entries(serverConfig).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return [
    ...["sh", join(import.meta.dirname, "floor.sh"), job, user, `${mirror}/${encodeURIComponent(version)}`],
    ...[config.join("\n"), servers.join(" "), workers.join(" ")],
  ];
}

export async function measureHostFloor(operator, hosts, job, settings) {
  const { seconds, cpu } = await measureHosts(hosts, () => operator.time(buildFloorCommand(job, settings)));
  return { seconds, cpu };
}

export async function measureHostFloors(operator, hosts, settings, { wants, note }) {
  const time = async (name, job, release = version) =>
    note(name, await measureHostFloor(operator, hosts, job, { ...settings, version: release }));
  await time("hostsFloor", "install");
  if (wants("refresh")) await time("hostsFloorLook", "look");
  if (wants("upgrade")) await time("hostsFloorUpgrade", "upgrade", nextVersion);
  await time("hostsFloorUninstall", "uninstall");
}

/** The rest of a floor stack's life, after its first `up`. */
export async function finishEngineFloors(floor, settings, { wants, note }) {
  if (wants("refresh")) note("engineFloorRefresh", await floor.refresh());
  if (wants("upgrade")) note("engineFloorUpgrade", await floor.declare({ ...settings, version: nextVersion }).up());
  note("engineFloorDestroy", await floor.destroy());
}
