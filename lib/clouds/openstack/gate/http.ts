import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { rootCertificates } from "node:tls";
import { textOf } from "../../../cluster/http";
import { parseJson } from "../../../spec/parse";
import { DiagnosticError, error } from "../../../diagnostics/diagnostic";
import { secondsForCloud } from "../../../spec/pool";
import { type Answered, cloudDeadline, isWebPage, persist, whyFailed } from "../../requests";
import { isApiUrl } from "../../spec";
import type { Login } from "../credentials/login";

const MAX_REPLY_BYTES = 32 << 20;

/** Whom a request is for, and how long its answer may take. */
export interface Caller {
  readonly login: Login;
  readonly seconds?: number;
}

export interface Reply extends Answered {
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
  const signal = cloudDeadline(seconds);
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
    const text = await textOf(response, MAX_REPLY_BYTES);
    return {
      status: response.statusCode ?? 0,
      webPage: isWebPage(text),
      retryAfter: response.headers["retry-after"],
      body: parseJson(text),
      subjectToken: response.headers["x-subject-token"]?.toString(),
    };
  } catch (thrown) {
    throw unreachable(url, whyFailed(thrown, signal));
  }
}

/** Reading can be repeated, unlike a login. */
export const read = (caller: Caller, url: string, token: string): Promise<Reply> =>
  persist(caller.seconds ?? secondsForCloud(), () => send(caller, url, token));
