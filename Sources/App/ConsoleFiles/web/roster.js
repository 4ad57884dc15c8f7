import { ago, dateOf, freshness } from "./age.js";
import { byId, count, doorBadge, doorOf, element, fill } from "./dom.js";
import { isHere, labelOf, speedOf } from "./user.js";

const ROW = 48;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Who is here and who has left. Only the rows in view exist, so five thousand users cost no more than ten. */
export class Roster {
  #users = new Map();
  /** What the gateway's search has found, which may be more than it lists. */
  #found = new Map();
  #isSearching = false;
  /** Once someone is picked, a late answer to the search picks nobody else. */
  #hasPickedSinceTyping = true;
  #bounds = {};
  #listed = [];
  #rows = new Map();
  #showsLeft = false;
  #remembers = false;
  #picked;
  #listing;
  #typing;
  #view = byId("roster");
  #onPick;
  #onFind;

  constructor({ onPick, onFind }) {
    this.#onPick = onPick;
    this.#onFind = onFind;
    this.#view.onscroll = () => this.#draw();
    this.#view.onkeydown = byId("filter").onkeydown = (event) => this.#keyPressed(event);
    byId("filter").oninput = () => this.#typed();
    byId("show-here").onclick = () => this.#show(false);
    byId("show-left").onclick = () => this.#show(true);
    new ResizeObserver(() => this.#draw()).observe(this.#view);
  }

  get(id) {
    return this.#users.get(id) ?? this.#found.get(id);
  }

  reset() {
    this.#users.clear();
    this.#found.clear();
    this.#bounds = { isWalking: true };
    this.#list();
    if (this.#text) this.#search();
  }

  update(users, bounds) {
    let isReordered = JSON.stringify(bounds) !== JSON.stringify(this.#bounds);
    this.#bounds = bounds;
    for (const user of users) {
      const known = this.#users.get(user.user);
      isReordered ||= !known || ["state", "name", "seen"].some((key) => known[key] !== user[key]);
      if (user.state) this.#users.set(user.user, user);
      else this.#users.delete(user.user);
      this.#found.delete(user.user);
    }
    if (isReordered) this.#listing ??= setTimeout(() => this.#list(), this.#users.size > 500 ? 500 : 0);
  }

  found({ text, users, isOver }) {
    if (text !== this.#text) return;
    this.#found = new Map(users.map((user) => [user.user, user]));
    this.#isSearching = !isOver;
    this.#list();
    this.#pickIfClear();
  }

  /** Call it each second, for the ages. */
  tick({ remembers }) {
    this.#remembers = remembers;
    this.#describe();
    this.#draw();
  }

  mark(id) {
    this.#picked = id;
    this.#hasPickedSinceTyping = true;
    const top = this.#listed.indexOf(id) * ROW;
    const view = this.#view;
    if (top >= 0) view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW - view.clientHeight));
    this.#draw();
  }

  get #text() {
    return byId("filter").value.trim();
  }

  #show(showsLeft) {
    this.#showsLeft = showsLeft;
    byId("filter").value = "";
    this.#typed();
  }

  #typed() {
    this.#found.clear();
    this.#isSearching = Boolean(this.#text);
    this.#hasPickedSinceTyping = false;
    this.#view.scrollTop = 0;
    this.#list();
    clearTimeout(this.#typing);
    if (this.#text) this.#typing = setTimeout(() => this.#search(), 250);
  }

  #search() {
    const { omitsSomeHere, omitsSomeLeft, isWalking } = this.#bounds;
    this.#isSearching = omitsSomeHere || omitsSomeLeft || isWalking;
    if (this.#isSearching) this.#onFind(this.#text);
    this.#describe();
    this.#pickIfClear();
  }

  /** A whole id or name, or the only match, is who was meant. */
  #pickIfClear() {
    const [first] = this.#listed;
    const isClear = first && (this.#exactness(this.get(first)) || (this.#listed.length === 1 && !this.#isSearching));
    if (isClear && !this.#hasPickedSinceTyping) this.#onPick(first);
  }

  #exactness(user) {
    if (!user || !this.#text) return 0;
    if (user.user === this.#text) return 2;
    return Number([user.user, labelOf(user)].some((text) => text.toLowerCase() === this.#text.toLowerCase()));
  }

  #keyPressed(event) {
    const at = this.#listed.indexOf(this.#picked);
    const page = Math.floor(this.#view.clientHeight / ROW);
    const ends = event.target === this.#view ? { Home: 0, End: Infinity } : {};
    const index = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Enter: at, ...ends }[event.key];
    if (index === undefined || !this.#listed.length) return;
    event.preventDefault();
    this.#onPick(this.#listed[Math.max(0, Math.min(index, this.#listed.length - 1))]);
  }

  #list() {
    clearTimeout(this.#listing);
    this.#listing = undefined;
    const wanted = this.#text.toLowerCase();
    const matches = (user) => [user.user, labelOf(user)].some((text) => text.toLowerCase().includes(wanted));
    const all = [...new Map([...this.#found, ...this.#users]).values()];
    const users = all.filter((user) => (wanted ? matches(user) : isHere(user) !== this.#showsLeft));
    users.sort((one, other) => (other.seen ?? Infinity) - (one.seen ?? Infinity) || byName(labelOf(one), labelOf(other)));
    const exact = wanted ? users.filter((user) => this.#exactness(user)) : [];
    exact.sort((one, other) => this.#exactness(other) - this.#exactness(one));
    this.#listed = [...new Set([...exact, ...users])].map(({ user }) => user);
    const here = [...this.#users.values()].filter(isHere).length;
    byId("count-here").textContent = count(here) + (this.#bounds.omitsSomeHere ? "+" : "");
    byId("count-left").textContent = count(this.#users.size - here) + (this.#bounds.omitsSomeLeft ? "+" : "");
    byId("show-here").setAttribute("aria-pressed", !wanted && !this.#showsLeft);
    byId("show-left").setAttribute("aria-pressed", !wanted && this.#showsLeft);
    this.#describe();
    this.#draw();
  }

  #describe() {
    fill(byId("roster-note"), [this.#note()].filter(Boolean));
  }

  #note() {
    const listed = this.#listed.length;
    const { omitsSomeHere, omitsSomeLeft, isWalking } = this.#bounds;
    if (this.#text) {
      if (this.#isSearching) return "Searching…";
      if (listed >= 50 && (omitsSomeHere || omitsSomeLeft)) return "There may be more. Type more of the id or name.";
      return listed ? "" : "Nobody has that id or name.";
    }
    if (!listed && isWalking) return "Loading…";
    if (!this.#showsLeft) {
      if (omitsSomeHere) return `Only ${count(listed)} are listed and drawn. Search finds the rest.`;
      return listed ? "" : "Nobody is here.";
    }
    if (omitsSomeLeft) return `The last ${count(listed)} who left. Search finds the rest.`;
    if (listed) return "";
    return this.#remembers ? "Nobody has left lately." : "Set presence.remember on this room to list those who have left.";
  }

  #draw() {
    const list = this.#view.firstElementChild;
    list.style.height = `${this.#listed.length * ROW}px`;
    const first = Math.floor(this.#view.scrollTop / ROW);
    const shown = this.#listed.slice(first, first + Math.ceil(this.#view.clientHeight / ROW) + 1);
    list.style.paddingTop = `${first * ROW}px`;
    this.#rows = new Map(shown.map((id, index) => [id, this.#row(id, first + index)]));
    // A row that is replaced while the button is down would lose the click.
    const rows = [...this.#rows.values()];
    if (rows.length !== list.children.length || rows.some((row, index) => row !== list.children[index])) {
      list.replaceChildren(...rows);
    }
    for (const control of [this.#view, byId("filter")]) {
      control.setAttribute("aria-activedescendant", this.#rows.get(this.#picked)?.id ?? "");
    }
  }

  #row(id, index) {
    const user = this.get(id) ?? { user: id };
    const row = this.#rows.get(id) ?? element("li", { role: "option" });
    const time = user.seen ?? user.at;
    const attributes = {
      id: `row-${index}`,
      "aria-posinset": index + 1,
      "aria-setsize": this.#listed.length,
      "aria-selected": id === this.#picked,
      "data-door": doorOf(user.via),
      "data-age": isHere(user) ? freshness(user.at) : "left",
    };
    for (const [name, value] of Object.entries(attributes)) row.setAttribute(name, value);
    row.onclick = () => {
      this.#onPick(id);
      byId("map").scrollIntoView({ block: "nearest" });
    };
    const names = element("span", { class: "who clip" }, element("bdi", {}, labelOf(user)));
    if (labelOf(user) !== id) names.append(element("small", {}, id));
    const facts = isHere(user)
      ? [freshness(user.at) === "fresh" && speedOf(user), user.zones?.join(", "), user.state === "located" && "no presence"]
      : [user.seen && `Last seen ${dateOf(user.seen)}`];
    const otherwise = user.lat === undefined ? "No position" : `${user.lat.toFixed(4)}, ${user.lon.toFixed(4)}`;
    fill(row, [
      element("span", { class: "dot" }),
      names,
      isHere(user) ? doorBadge(user.via) : element("span", { class: "note" }, "left"),
      element("span", { class: "facts clip" }, facts.filter(Boolean).join(" · ") || otherwise),
      element("time", {}, time === undefined ? "" : ago(time)),
    ]);
    return row;
  }
}
