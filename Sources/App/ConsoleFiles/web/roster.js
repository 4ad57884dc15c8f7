import { byId, count, element, fill } from "./dom.js";
import { orders } from "./order.js";
import { drawUser, drawZone } from "./row.js";
import { isHere, labelOf } from "./user.js";

const ROW = 48;
const hasPointer = matchMedia("(hover: hover)");

/** A row stands for a user, by their id, or for a zone that a search has found, by `{zone}`. */
const isZone = (entry) => typeof entry === "object";

/** Who is here and who has left. Only the rows in view exist, so five thousand users cost no more than ten. */
export class Roster {
  /** Whether an id that is not listed may be picked all the same, for its track. */
  offersTracks = false;
  #users = new Map();
  /** What the gateway's search has found, which may be more than it lists. */
  #found = new Map();
  #isSearching = false;
  /** Once someone is picked, a late answer to the search picks nobody else. */
  #hasPickedSinceTyping = true;
  #bounds = {};
  #zones = new Map();
  #omitsSomeZones = false;
  /** Only those in this zone are listed, but a search looks at everyone. */
  #onlyIn;
  #orders = { here: "name", left: "newest" };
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
  #onShowZone;
  #onChooseZone;

  constructor({ onPick, onFind, onShowZone, onChooseZone }) {
    this.#onPick = onPick;
    this.#onFind = onFind;
    this.#onShowZone = onShowZone;
    this.#onChooseZone = onChooseZone;
    byId("order").onchange = ({ target }) => {
      this.#orders[this.#tab] = target.value;
      this.#show(this.#showsLeft);
    };
    this.#view.onscroll = () => this.#draw();
    this.#view.onkeydown = byId("filter").onkeydown = (event) => this.#keyPressed(event);
    byId("filter").oninput = () => this.#typed();
    byId("find-track").onclick = () => onPick(this.#text);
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
      isReordered ||= this.#isKept(known) !== this.#isKept(user);
      if (user.state) this.#users.set(user.user, user);
      else this.#users.delete(user.user);
      this.#found.delete(user.user);
    }
    if (isReordered) this.#listing ??= setTimeout(() => this.#list(), this.#users.size > 500 ? 500 : 0);
  }

  knowZones(names, { isPartial }) {
    this.#zones = new Map(names.map((zone) => [zone, this.#zones.get(zone) ?? { zone }]));
    this.#omitsSomeZones = isPartial;
    if (this.#text) this.#list();
  }

  /** With no zone, everyone is listed. */
  keepTo(zone) {
    this.#onlyIn = zone;
    this.#show(this.#showsLeft);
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
    // Rows that changed places under the pointer could not be clicked.
    const isPointedAt = hasPointer.matches && this.#view.matches(":hover");
    if (this.#orders[this.#tab] !== "name" && !isPointedAt) {
      this.#list();
    } else {
      this.#describe();
      this.#draw();
    }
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

  get #tab() {
    return this.#showsLeft ? "left" : "here";
  }

  #isKept(user) {
    return this.#onlyIn === undefined || Boolean(user.zones?.includes(this.#onlyIn));
  }

  #pick(entry) {
    if (!isZone(entry)) return this.#onPick(entry);
    this.#onShowZone(entry.zone);
    this.mark(entry);
  }

  /** For a click or Enter, which go on to list who is in a zone. */
  #open(entry) {
    if (isZone(entry)) this.#onChooseZone(entry.zone);
    else this.#onPick(entry);
  }

  #show(showsLeft) {
    this.#showsLeft = showsLeft;
    byId("order").value = this.#orders[this.#tab];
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
    const isClear = first && (this.#exactness(first) || (this.#listed.length === 1 && !this.#isSearching));
    if (isClear && !this.#hasPickedSinceTyping) this.#pick(first);
  }

  #namesOf(entry) {
    return isZone(entry) ? [entry.zone] : [entry, labelOf(this.get(entry) ?? { user: entry })];
  }

  #exactness(entry) {
    const text = this.#text;
    if (entry === text) return 2;
    return Number(this.#namesOf(entry).some((name) => name.toLowerCase() === text.toLowerCase()));
  }

  get #offersTypedId() {
    return this.offersTracks && Boolean(this.#text) && !this.get(this.#text);
  }

  #keyPressed(event) {
    if (event.key === "Enter" && !this.#listed.length && this.#offersTypedId) return this.#onPick(this.#text);
    const at = this.#listed.indexOf(this.#picked);
    const page = Math.floor(this.#view.clientHeight / ROW);
    const ends = event.target === this.#view ? { Home: 0, End: Infinity } : {};
    const index = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Enter: at, ...ends }[event.key];
    if (index === undefined || !this.#listed.length) return;
    event.preventDefault();
    const entry = this.#listed[Math.max(0, Math.min(index, this.#listed.length - 1))];
    if (event.key === "Enter") this.#open(entry);
    else this.#pick(entry);
  }

  #matching(wanted) {
    const matches = (entry) => this.#namesOf(entry).some((name) => name.toLowerCase().includes(wanted));
    const users = [...new Map([...this.#found, ...this.#users]).values()].filter(({ user }) => matches(user));
    const entries = [...users.sort(orders.search).map(({ user }) => user), ...[...this.#zones.values()].filter(matches)];
    const exact = entries.filter((entry) => this.#exactness(entry));
    exact.sort((one, other) => this.#exactness(other) - this.#exactness(one));
    return [...new Set([...exact, ...entries])];
  }

  #list() {
    clearTimeout(this.#listing);
    this.#listing = undefined;
    const wanted = this.#text.toLowerCase();
    const kept = [...this.#users.values()].filter((user) => this.#isKept(user));
    const tabs = { here: kept.filter(isHere), left: kept.filter((user) => !isHere(user)) };
    const order = orders[this.#orders[this.#tab]];
    this.#listed = wanted ? this.#matching(wanted) : tabs[this.#tab].sort(order).map(({ user }) => user);
    byId("count-here").textContent = count(tabs.here.length) + (this.#bounds.omitsSomeHere ? "+" : "");
    byId("count-left").textContent = count(tabs.left.length) + (this.#bounds.omitsSomeLeft ? "+" : "");
    byId("show-here").setAttribute("aria-pressed", !wanted && !this.#showsLeft);
    byId("show-left").setAttribute("aria-pressed", !wanted && this.#showsLeft);
    this.#describe();
    this.#draw();
  }

  #describe() {
    fill(byId("roster-note"), [this.#note()].filter(Boolean));
    byId("find-track").hidden = !this.#offersTypedId;
    fill(byId("find-track"), ["Show the track of ", element("bdi", {}, this.#text)]);
  }

  #note() {
    const listed = this.#listed.length;
    const { omitsSomeHere, omitsSomeLeft, isWalking } = this.#bounds;
    if (this.#text) {
      if (this.#isSearching) return "Searching…";
      if (listed >= 50 && (omitsSomeHere || omitsSomeLeft)) return "There may be more. Type more of the id or name.";
      if (listed) return "";
      if (this.#omitsSomeZones) return "No user has that name, nor any of the zones that are drawn.";
      return this.#zones.size ? "No user or zone has that name." : "Nobody has that id or name.";
    }
    if (!listed && isWalking) return "Loading…";
    if (this.#onlyIn !== undefined) {
      if (this.#showsLeft ? omitsSomeLeft : omitsSomeHere) return "There may be more, since not every user is listed.";
      if (listed) return "";
      return this.#showsLeft ? "Nobody who has left is in this zone." : "Nobody is in this zone.";
    }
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

  #row(entry, index) {
    const row = this.#rows.get(entry) ?? element("li", { role: "option" });
    const attributes = {
      id: `row-${index}`,
      "aria-posinset": index + 1,
      "aria-setsize": this.#listed.length,
      "aria-selected": entry === this.#picked,
    };
    for (const [name, value] of Object.entries(attributes)) row.setAttribute(name, value);
    row.onclick = () => {
      this.#open(entry);
      byId("map").scrollIntoView({ block: "nearest" });
    };
    if (isZone(entry)) {
      drawZone(row, entry.zone, [...this.#users.values()].filter(({ zones }) => zones?.includes(entry.zone)).length);
    } else {
      drawUser(row, this.get(entry) ?? { user: entry });
    }
    return row;
  }
}
