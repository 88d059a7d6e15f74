// What the provider's resources have in common. Beside the marks of cloud/plugin/fields.mjs, a field may have `key`:
// its name in the API where that is not its own in snake case, or null if the API never sees it.
import { setTimeout as sleep } from "node:timers/promises";

export const computed = { computed: true };
export const settled = { computed: true, replaces: true };
export const local = { key: null };

const snake = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const sent = (fields) =>
  Object.entries(fields)
    .filter(([, field]) => field.key !== null)
    .map(([name, field]) => [name, field.key ?? snake(name), field]);

export const bodyOf = (fields, inputs, wanted = (name) => inputs[name] !== undefined && inputs[name] !== "") =>
  Object.fromEntries(
    sent(fields)
      .filter(([name, , field]) => !field.output && wanted(name))
      .map(([name, key, field]) => [key, inputs[name] ?? ("empty" in field ? field.empty : "")]),
  );

export const stateOf = (fields, record) =>
  Object.fromEntries(sent(fields).map(([name, key]) => [name, record[key] ?? undefined]));

export const orGone = (error) => (error.status === 404 ? undefined : Promise.reject(error));

/** The provider waits ten minutes for what is still in use; this waits five seconds. */
export async function whileInUse(attempt) {
  for (let tried = 1; ; tried++) {
    try {
      return await attempt();
    } catch (error) {
      if (error.status !== 409 || tried > 10) throw error;
      await sleep(500);
    }
  }
}

/** Gives each step a `send` for the resource's service and region, and the provider's wording to its errors. */
export function resource(type, title, { fields, ...steps }) {
  const verbs = { create: "creating", read: "retrieving", update: "updating", delete: "deleting" };
  const wrap =
    (step, work) =>
    async (api, ...args) => {
      const state = { create: args[0], update: args[3] }[step] ?? args[1];
      const region = state.region || api.region;
      const to = (other) =>
        api.session.service(other, region).catch((error) => {
          throw new Error(
            `Error creating OpenStack ${other === "network" ? "networking" : other} client: ${error.message}`,
          );
        });
      const send = Object.assign(await to(type), { to });
      const result = await work(send, ...args).catch((error) => {
        throw Object.assign(error, { message: `Error ${verbs[step]} openstack_${title}_v2: ${error.message}` });
      });
      return step === "read" ? result && { ...result, region } : result;
    };
  const wrapped = Object.entries(steps).map(([step, work]) => [step, wrap(step, work)]);
  return { fields: { ...fields, region: settled }, ...Object.fromEntries(wrapped) };
}

/**
 * A resource that is one record of Neutron or Octavia. `body` and `state` add what no field maps, and `created` runs
 * once the record exists.
 */
export function record(type, title, path, { fields, body, state, created }) {
  const pathOf = (inputs) => (typeof path === "string" ? path : path(inputs));
  const one = pathOf({}).split("/").at(-1).slice(0, -1).replaceAll("-", "_");
  // Neutron takes tags in a request of their own.
  const tagsApart = type === "network" && "tags" in fields;
  const all = {
    ...fields,
    tenantId: { output: true },
    ...(tagsApart && { tags: local, allTags: { output: true, key: "tags" } }),
  };
  const tag = (send, id, tags = []) => send("PUT", `${path}/${id}/tags`, { tags });
  return resource(type, title, {
    fields: all,
    async create(send, inputs, exists) {
      const made = (
        await send("POST", pathOf(inputs), {
          [one]: { ...bodyOf(all, inputs), ...(await body?.(send, inputs, () => true)) },
        })
      )[one];
      exists(made.id);
      if (tagsApart && inputs.tags?.length > 0) await tag(send, made.id, inputs.tags);
      await created?.(send, made, inputs);
      return made.id;
    },
    async read(send, id, known) {
      const found = (await send("GET", `${pathOf(known)}/${id}`).catch(orGone))?.[one];
      return found && { ...stateOf(all, found), ...(await state?.(send, found, known)) };
    },
    async update(send, id, inputs, changed) {
      const changes = { ...bodyOf(all, inputs, changed), ...(await body?.(send, inputs, changed)) };
      await send("PUT", `${pathOf(inputs)}/${id}`, { [one]: changes });
      if (tagsApart && changed("tags")) await tag(send, id, inputs.tags);
    },
    delete: (send, id, known) => whileInUse(() => send("DELETE", `${pathOf(known)}/${id}`)),
  });
}
