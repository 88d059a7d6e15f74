import { serveCloud } from "./api/service.mjs";
import { openstackHandle } from "./handle.mjs";

/** Keystone and the APIs alone, on loopback. They need no lab; servers and load balancers are only records. */
export async function startOpenStack() {
  let leases = 0;
  const nowhere = {
    lease: () => `127.2.${++leases >> 8}.${leases & 255}`,
    follow() {},
    health: () => "OFFLINE",
    describe() {
      throw new Error("servers have hosts only in the lab");
    },
  };
  const { controls, close } = await serveCloud(nowhere, "127.0.0.1", 0);
  return { ...(await openstackHandle(async (name, ...args) => controls[name](...args))), close };
}
