import { zones } from "./api/catalogue.mjs";

/** The lab's OpenStack as a test sees it. `control` calls one of its controls. See docs/development/lab-openstack.md. */
export async function openstackHandle(control, hostHandle) {
  const faultsOf = (id) => ({ fail: (fault) => control("fail", id, fault), recover: () => control("recover", id) });

  /** Makes a user, and puts its members on `handle`. */
  async function addUser(id, role, handle) {
    return Object.assign(handle, await control("addUser", id, role), {
      async setPassword(password) {
        await control("setPassword", handle.userId, password);
        handle.password = password;
      },
      disableUser: () => control("disableUser", handle.userId),
    });
  }

  async function newProject({ quota = {} } = {}) {
    const { id, ...names } = await control("newProject", quota);
    const project = {
      ...{ id, ...names, ...faultsOf(id) },
      addUser: ({ role = "member" } = {}) => addUser(id, role, {}),
      addApplicationCredential: ({ expiresAt = null, role = "member" } = {}) =>
        control("addApplicationCredential", id, project.userId, role, expiresAt),
      logins: () => control("logins", id),
      requests: () => control("requests", id),
      list: (kind) => control("list", id, kind),
      send: (type, method, path, body = {}, region = "RegionOne") =>
        control("send", id, project.userId, region, type, method, path, body),
      setQuota: (quota) => control("setQuota", id, quota),
      host: async (name) => hostHandle(await control("host", id, name)),
      userData: (name) => control("userData", id, name),
      remove: () => control("remove", id),
    };
    return addUser(id, "member", project);
  }

  return {
    ...(await control("describe")),
    ...{
      region: "RegionOne",
      externalNetwork: "public",
      flavor: "m1.small",
      image: "debian-12",
      imageUser: "debian",
      zones,
    },
    ...{ ...faultsOf(null), newProject },
  };
}
