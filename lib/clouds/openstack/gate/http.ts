import { once } from "node:events";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";
import { causeOf } from "../../../cluster/http";
import { parseJson } from "../../../spec/parse";
import { DiagnosticError, error } from "../../../diagnostics/diagnostic";
import { secondsForCloud } from "../../../spec/pool";
import { noAnswerIn } from "../../findings";
import { isApiUrl } from "../../spec";
import type { Login } from "../credentials/login";

const MAX_REPLY_BYTES = 32 << 20;
const PAUSES_MS = [300, 1000];

/** Whom a request is for, and how long its answer may take. */
export interface Caller {
  readonly login: Login;
  readonly seconds?: number;
}

export interface Reply {
  readonly status: number;
  readonly body: unknown;
  readonly subjectToken?: string;
}

export function unreachable(url: string, why: string): DiagnosticError {
  const fix = /certificate/i.test(why)
    ? "Give the cloud's CA as `caCert`, and use the name that is in its certificate."
    : 'Check `authUrl`, `interface` and the route, and run again. With no route at preview, set preflight: "static".';
  return new DiagnosticError(error("cloud/unreachable", `${url.split("?")[0]} could not be asked.\n${why}`, fix));
}

/** `fetch` cannot be given a CA. No redirect is followed, so a secret goes nowhere else. */
export async function send(
  { login, seconds = secondsForCloud() }: Caller,
  url: string,
  token?: string,
  body?: object,
): Promise<Reply> {
  if (!isApiUrl(url.split("?")[0] ?? "")) throw unreachable(url, "It is not an http or https URL.");
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const request = (new URL(url).protocol === "https:" ? secureRequest : plainRequest)(url, {
      method: body ? "POST" : "GET",
      headers: {
        accept: "application/json",
        "user-agent": "pulumi-kubewright",
        ...(body ? { "content-type": "application/json" } : {}),
        ...(token ? { "x-auth-token": token } : {}),
      },
      // The controller gets no CA that only this computer trusts.
      ca: login.caCert || [...rootCertificates],
      rejectUnauthorized: login.insecure !== "true",
      // A kept connection may have been closed, and a login is never sent twice.
      ...(body ? { agent: false } : {}),
      signal,
    });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request
        .on("response", resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
    const chunks: Buffer[] = [];
    let size = 0;
    response.on("data", (chunk: Buffer) => {
      if ((size += chunk.length) <= MAX_REPLY_BYTES) chunks.push(chunk);
      else response.destroy(new Error(`The answer is larger than ${MAX_REPLY_BYTES >> 20} MiB`));
    });
    await once(response, "end");
    return {
      status: response.statusCode ?? 0,
      body: parseJson(Buffer.concat(chunks).toString()),
      subjectToken: response.headers["x-subject-token"]?.toString(),
    };
  } catch (thrown) {
    throw unreachable(url, signal.aborted ? noAnswerIn(seconds) : `${causeOf(thrown)}.`);
  }
}

/** Reading can be repeated, unlike a login. */
export async function read(caller: Caller, url: string, token: string): Promise<Reply> {
  for (let attempt = 0; ; attempt += 1) {
    const reply = await send(caller, url, token);
    const pause = PAUSES_MS[attempt];
    if ((reply.status !== 429 && reply.status < 500) || pause === undefined) return reply;
    await sleep(pause);
  }
}
