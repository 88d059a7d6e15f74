// The cloud's one TLS endpoint. It passes Keystone's paths on, and has Keystone validate the token of any other.
import { buffer } from "node:stream/consumers";
import { isOffered } from "./catalogue.mjs";
import { neutron } from "./neutron.mjs";
import { nova } from "./nova.mjs";
import { octavia } from "./octavia.mjs";
import { pageOf } from "./pages.mjs";
import { Refusal, refuse } from "./refusal.mjs";
import { cinder, glance } from "./storage.mjs";

const services = { compute: nova, network: neutron, image: glance, volumev3: cinder, "load-balancer": octavia };

/** Answers a request whose sender is known, once the site has caught up with it. */
export async function dispatch(type, request) {
  const [status, body] = services[type]({ headers: {}, ...request });
  const text = JSON.stringify(request.method === "GET" && request.url ? pageOf(body, request.url) : body);
  if (request.method !== "GET") await request.tenancy.site.follow(request.tenancy);
  return { status, body: text };
}

function parse(content) {
  try {
    return { ...JSON.parse(content.length > 0 ? content : "{}") };
  } catch {
    return undefined;
  }
}

function takeFault(faults, { method, url }) {
  const fault = faults.find(
    (fault) => fault.times > 0 && url.includes(fault.path ?? "") && (fault.method ?? method) === method,
  );
  if (!fault) return undefined;
  fault.times--;
  const {
    status,
    contentType = "application/json",
    headers,
    body = { error: { code: status, message: "An injected fault." } },
  } = fault;
  return {
    status,
    headers: { "content-type": contentType, ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  };
}

const leavesOf = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [value]);

/** `cloud` has the `keystone`, the `projects` by id, and the `faults` for all of them. */
export function front(cloud) {
  const faultFor = (project, request) => takeFault([...(project?.faults ?? []), ...cloud.faults], request);

  async function identity(request, content) {
    const { method, url, headers, socket } = request;
    const auth = method === "POST" && /^\/v3\/auth\/tokens\b/.test(url) && parse(content)?.auth;
    const words = leavesOf(auth);
    const project = [...cloud.projects.values()].find(({ names }) => words.some((word) => names.has(word)));
    const from = socket.remoteAddress;
    const answer = faultFor(project, request) ?? (await cloud.keystone.send(method, url, headers, content));
    const { user, id } = auth?.identity?.password ?? auth?.identity?.application_credential ?? {};
    const [way] = auth?.identity?.methods ?? [];
    project?.logins.push({
      method: way,
      user: user?.name ?? user?.id ?? id,
      status: answer.status,
      from,
      agent: headers["user-agent"],
    });
    return answer;
  }

  async function service(request, content, region, type, path) {
    const { method, url, headers } = request;
    const token = headers["x-auth-token"] && (await cloud.keystone.validate(headers["x-auth-token"]));
    const project = cloud.projects.get(token?.project?.id);
    const answer = async () => {
      if (!isOffered(type, region) || !services[type]) refuse(404, "The resource could not be found.");
      if (!token) refuse(401, "The request you have made requires authentication.");
      if (!project) refuse(403, "Policy doesn't allow a token without a project.");
      const address = new URL(url, `https://${headers.host}`);
      return dispatch(type, {
        ...{
          tenancy: project.tenancies[region],
          method,
          path,
          headers,
          url: address,
          query: address.searchParams,
        },
        ...{ userId: token.user.id, mayWrite: token.roles.some(({ name }) => name === "member") },
        body: parse(content) ?? refuse(400, "Malformed request body"),
      });
    };
    const result =
      faultFor(project, request) ??
      (await answer().catch((error) => {
        const refusal = error instanceof Refusal ? error : new Refusal(500, `the stand-in failed: ${error.stack}`);
        return { status: refusal.status, body: JSON.stringify(refusal.bodyFor(type)) };
      }));
    project?.requests.push({ method, path: url, status: result.status });
    return { headers: { "content-type": "application/json" }, ...result };
  }

  return async (request, response) => {
    try {
      const content = await buffer(request);
      const [, ...place] = request.url.match(/^\/(\w+)\/(?:public|internal)\/([\w-]+)([^?]*)/) ?? [];
      let answer = { status: 404, body: "Not Found" };
      if (place.length > 0) answer = await service(request, content, ...place);
      else if (/^\/(v3\b|$)/.test(request.url)) answer = await identity(request, content);
      response.writeHead(answer.status, answer.headers).end(answer.body);
    } catch (error) {
      response.writeHead(502).end(`the stand-in failed: ${error.stack}`);
    }
  };
}
