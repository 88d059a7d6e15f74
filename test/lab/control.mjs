// Calls from tests and scripts to the lab's daemon: JSON over a Unix socket.
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, request } from "node:http";
import { json } from "node:stream/consumers";
import { state } from "./paths.mjs";

// A socket's path may have 107 bytes, which a deep checkout exceeds. A descriptor of its folder is always short.
const socketIn = (folder) => `/proc/self/fd/${folder}/control.sock`;

export async function serveCalls(methods) {
  const server = createServer(async (incoming, response) => {
    try {
      const args = await json(incoming);
      response.end(JSON.stringify({ result: await methods[incoming.url.slice(1)](...args) }));
    } catch (error) {
      response.end(JSON.stringify({ error: error.message }));
    }
  });
  await once(server.listen(socketIn(openSync(state, "r"))), "listening");
}

export async function call(method, ...args) {
  const folder = openSync(state, "r");
  try {
    const signal = AbortSignal.timeout(180_000);
    const outgoing = request({
      socketPath: socketIn(folder),
      method: "POST",
      path: `/${method}`,
      agent: false,
      signal,
    });
    const [response] = await once(outgoing.end(JSON.stringify(args)), "response");
    const { result, error } = await json(response);
    if (error) throw new Error(error);
    return result;
  } finally {
    closeSync(folder);
  }
}
