import { serveApi } from "./api/service.mjs";
import { hetznerHandle } from "./handle.mjs";

/** The API alone, on loopback. It needs no lab; its servers and load balancers are only records. */
export async function startHetznerApi() {
  const nowhere = {
    lease: (id) => `127.1.${(id >> 8) & 255}.${id & 255}`,
    follow() {},
    describe: () => ({}),
    health: () => "unknown",
  };
  const { controls, server } = await serveApi(nowhere, "127.0.0.1", 0);
  const handle = await hetznerHandle(
    (name, ...args) => controls[name](...args),
    () => {
      throw new Error("servers have hosts only in the lab");
    },
  );
  return { ...handle, close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()) };
}
