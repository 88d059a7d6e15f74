import { once } from "node:events";
import { STATUS_CODES } from "node:http";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Returns the body, parsed if it is JSON. A refusal throws an error with `status` and the server's `reason`. */
export async function send(url, { method = "GET", body, headers, timeout = 5000, ...options } = {}) {
  const payload = body ? JSON.stringify(body) : "";
  let response, content;
  try {
    const outgoing = request(url, {
      // Go trusts any certificate that it is given, and not only a root.
      allowPartialTrustChain: true,
      ...options,
      method,
      // Node.js would send the body of a DELETE without its length.
      headers: { "content-type": "application/json", "content-length": Buffer.byteLength(payload), ...headers },
      signal: AbortSignal.timeout(timeout),
    });
    outgoing.on("error", () => {}).end(payload);
    [response] = await once(outgoing, "response");
    content = await text(response);
  } catch (error) {
    throw new Error(`${method[0]}${method.slice(1).toLowerCase()} "${url}": ${inGoWords(error)}`);
  }
  if (content && response.headers["content-type"]?.includes("json")) content = JSON.parse(content);
  const status = response.statusCode;
  if (status < 300) return content;
  throw Object.assign(new Error(`${url}: ${status} ${STATUS_CODES[status]}`), {
    status,
    reason: content.message ?? content,
  });
}

function inGoWords(error) {
  const dial = `dial tcp ${error.address}:${error.port}: connect:`;
  const words = {
    ECONNREFUSED: `${dial} connection refused`,
    EHOSTUNREACH: `${dial} no route to host`,
    ENETUNREACH: `${dial} network is unreachable`,
    ENOTFOUND: `dial tcp: lookup ${error.hostname}: no such host`,
    ECONNRESET: "read: connection reset by peer",
    ABORT_ERR: "context deadline exceeded",
    ERR_TLS_CERT_ALTNAME_INVALID: `tls: failed to verify certificate: x509: certificate is valid for ${error.cert?.subjectaltname?.replace(/DNS:|IP Address:/g, "")}, not ${error.host}`,
  };
  return words[error.code] ?? error.message;
}

export async function listen(server, port, host) {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const cause = error.code === "EADDRINUSE" ? "address already in use" : error.message;
    throw new Error(`listen tcp ${host ?? ""}:${port}: bind: ${cause}`);
  }
}

/** Tries until it works, as upstream does with whatever another machine may yet put right. */
export async function persist(attempt, interval, onFailure = () => {}) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      onFailure(error);
      await sleep(interval);
    }
  }
}

/** Runs `work` now and after each pause, for ever. */
export async function repeat(interval, work, onFailure = () => {}) {
  for (;;) {
    await work().catch(onFailure);
    await sleep(interval);
  }
}
