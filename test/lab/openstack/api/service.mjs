// Starts the cloud, and gives the controls that tests use.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { issueCertificate } from "../certificates.mjs";
import { startKeystone } from "../keystone/keystone.mjs";
import { defaultQuota, regions, servicesAt } from "./catalogue.mjs";
import { dispatch, front } from "./front.mjs";
import { collections } from "./neutron.mjs";
import { viewGroup } from "./nova.mjs";
import { viewMember } from "./octavia.mjs";
import { viewServer } from "./servers.mjs";
import { kinds, Tenancy } from "./tenancy.mjs";

const unique = (prefix) => `${prefix}-${randomBytes(6).toString("hex")}`;
const views = { servers: viewServer, server_groups: viewGroup, members: viewMember };

// Infinity arrives as null when it has travelled as JSON.
const faultOf = ({ status = 503, times = 1, ...rest }) => ({ status, times: times ?? Infinity, ...rest });

function checked(quota) {
  const stray = Object.keys(quota).find((key) => !(key in defaultQuota));
  if (stray) throw new Error(`there is no quota named ${stray}`);
  return quota;
}

/** `site` gives servers, networks and load balancers a body. */
export async function serveCloud(site, host, port) {
  const { ca, ...tls } = await issueCertificate(host);
  const keystone = await startKeystone();
  const cloud = { keystone, projects: new Map(), faults: [] };
  const server = createServer({ ...tls, keepAliveTimeout: 120_000 }, front(cloud));
  await once(server.listen(port, host), "listening");
  const origin = `https://${host}:${server.address().port}`;
  await keystone.administer("add_catalogue", { regions, services: servicesAt(origin) });

  function projectOf(id) {
    if (!cloud.projects.has(id)) throw new Error("this project was removed");
    return cloud.projects.get(id);
  }
  const tenanciesOf = (id) => Object.values(projectOf(id).tenancies);
  const scopeOf = (id) => (id ? projectOf(id) : cloud);

  function serverOf(id, name) {
    const found = tenanciesOf(id).flatMap((tenancy) =>
      tenancy.servers.filter((server) => server.name === name).map((server) => [tenancy, server]),
    );
    if (found.length !== 1) throw new Error(`the project has ${found.length} servers named ${name}`);
    return found[0];
  }

  const controls = {
    describe: () => ({ authUrl: `${origin}/v3`, caCert: ca }),
    async newProject(quota) {
      const [name, domain] = [unique("project"), unique("domain")];
      const limits = { ...defaultQuota, ...checked(quota) };
      const { id, domainId } = await keystone.administer("add_project", { name, domain });
      const project = {
        id,
        domainId,
        quota: limits,
        names: new Set([id, name, domain, domainId]),
        logins: [],
        requests: [],
        faults: [],
      };
      project.tenancies = Object.fromEntries(regions.map((region) => [region, new Tenancy(project, region, site)]));
      cloud.projects.set(id, project);
      return { id, name, domain, domainId };
    },
    async addUser(id, role) {
      const project = projectOf(id);
      const [user, password] = [unique("user"), unique("password")];
      const userId = await keystone.administer("add_user", {
        name: user,
        password,
        domain_id: project.domainId,
        project_id: id,
        role,
      });
      project.names.add(user).add(userId);
      return { user, userId, password };
    },
    async setPassword(user_id, password) {
      await keystone.administer("set_password", { user_id, password });
      // Keystone revokes by whole seconds, so a token of this second would be born dead.
      await sleep(1010 - (Date.now() % 1000));
    },
    disableUser: (user_id) => keystone.administer("disable_user", { user_id }),
    async addApplicationCredential(project_id, user_id, role, expires_at) {
      const [name, secret] = [unique("credential"), unique("secret")];
      const id = await keystone.administer("add_application_credential", {
        name,
        secret,
        user_id,
        project_id,
        role,
        expires_at,
      });
      projectOf(project_id).names.add(id).add(name);
      return { id, name, secret };
    },
    setQuota: (id, quota) => void Object.assign(projectOf(id).quota, checked(quota)),
    logins: (id) => [...projectOf(id).logins],
    requests: (id) => [...projectOf(id).requests],
    list(id, kind) {
      if (!kinds.includes(kind)) throw new Error(`a project has no ${kind}`);
      const view = views[kind] ?? collections[kind]?.view ?? ((_, record) => record);
      return structuredClone(
        tenanciesOf(id).flatMap((tenancy) => tenancy[kind].map((record) => view(tenancy, record))),
      );
    },
    async send(id, userId, region, type, method, url, body) {
      const { pathname: path, searchParams: query } = new URL(url, origin);
      const request = { tenancy: projectOf(id).tenancies[region], userId, mayWrite: true, method, path, query, body };
      return JSON.parse((await dispatch(type, request)).body ?? "null");
    },
    host: (id, name) => site.describe(...serverOf(id, name)),
    userData: (id, name) => serverOf(id, name)[1].hidden.userData.toString(),
    fail: (id, fault) => void scopeOf(id).faults.push(faultOf(fault)),
    recover: (id) => void (scopeOf(id).faults = []),
    async remove(id) {
      if (!cloud.projects.has(id)) return;
      const tenancies = tenanciesOf(id);
      cloud.projects.delete(id);
      for (const tenancy of tenancies) for (const kind of kinds) tenancy[kind] = [];
      await Promise.all(tenancies.map((tenancy) => site.follow(tenancy)));
    },
  };

  function close() {
    keystone.stop();
    return new Promise((resolve) => server.close(resolve).closeAllConnections());
  }
  return { controls, close };
}
