import { catalogue } from "./catalogue.mjs";
import { notFound, notUnique } from "./refusal.mjs";

// Ids are unique across projects, as at Hetzner.
let lastId = 100_000;
export const nextId = () => ++lastId;

/** What one project's tokens see. */
export class Project {
  id = nextId();
  requests = [];
  allowance = { limit: 3600, remaining: 3600, at: Date.now() };
  #items = Object.fromEntries(Object.entries(catalogue).map(([kind, items]) => [kind, [...items]]));

  constructor(site) {
    this.site = site;
  }

  all = (kind) => (this.#items[kind] ??= []);

  find = (kind, idOrName) => this.all(kind).find(({ id, name }) => `${id}` === `${idOrName}` || name === idOrName);

  get(kind, id) {
    const item = this.all(kind).find((item) => item.id === Number(id));
    if (!item) throw notFound(`${kind.slice(0, -1)} with ID '${id}'`);
    return item;
  }

  refuseTakenName(kind, name, owner) {
    if (this.all(kind).some((item) => item.name === name && item !== owner)) {
      throw notUnique("name", `${kind.slice(0, -1).replace("_", " ")} name is already used`);
    }
  }

  add(kind, fields) {
    const item = { id: nextId(), created: new Date().toISOString(), labels: {}, ...fields };
    this.all(kind).push(item);
    return item;
  }

  drop(kind, item) {
    this.#items[kind] = this.all(kind).filter((other) => other !== item);
  }
}
