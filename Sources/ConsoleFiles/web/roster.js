import { byId, count, doorBadge, doorOf, element } from "./dom.js";

const ROW = 38;

/** Who is online. Only the rows in view exist, so ten thousand members cost no more than ten. */
export class Roster {
  #members = new Map();
  #listed = [];
  #sorting;
  #view = byId("roster");

  constructor() {
    this.#view.onscroll = () => this.#draw();
    byId("filter").oninput = () => this.#list();
    new ResizeObserver(() => this.#draw()).observe(this.#view);
  }

  reset(members) {
    this.#members.clear();
    this.update(members);
    this.#list();
  }

  update(changes) {
    for (const member of changes) {
      if (member.online) this.#members.set(member.user, { ...member, key: `${member.name ?? ""}${member.user}`.toLowerCase() });
      else this.#members.delete(member.user);
    }
    byId("count-members").textContent = count(this.#members.size);
    this.#sorting ??= setTimeout(() => this.#list(), this.#members.size > 500 ? 500 : 0);
  }

  #list() {
    clearTimeout(this.#sorting);
    this.#sorting = undefined;
    const wanted = byId("filter").value.toLowerCase();
    this.#listed = [...this.#members.values()].filter(({ key }) => key.includes(wanted));
    this.#listed.sort((one, other) => (one.key < other.key ? -1 : 1));
    byId("nobody").hidden = this.#members.size > 0;
    this.#draw();
  }

  #draw() {
    const list = this.#view.firstElementChild;
    list.style.height = `${this.#listed.length * ROW}px`;
    const first = Math.floor(this.#view.scrollTop / ROW);
    const shown = this.#listed.slice(first, first + Math.ceil(this.#view.clientHeight / ROW) + 1);
    list.style.paddingTop = `${first * ROW}px`;
    list.replaceChildren(...shown.map((member, index) => this.#row(member, first + index)));
  }

  #row({ user, name, via }, index) {
    const label = name || user;
    const initial = element("span", { class: "avatar", "aria-hidden": "true" }, [...label][0].toUpperCase());
    const names = element("span", { class: "clip" }, element("bdi", {}, label));
    if (label !== user) names.append(element("small", {}, user));
    const place = { "aria-posinset": index + 1, "aria-setsize": this.#listed.length };
    return element("li", { "data-door": doorOf(via), ...place }, initial, names, doorBadge(via));
  }
}
