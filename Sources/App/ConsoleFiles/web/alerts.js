import { ago, dateOf } from "./age.js";
import { arrange, byId, element, fill } from "./dom.js";
import { labelOf } from "./user.js";

/** @typedef {{id: number, user: string, zone: string, inside: boolean, reason?: string, at: number}} Alert */

/** @type {(alert: Alert) => [string, string]} The words before and after the zone's name. */
function wordsOf({ inside, reason }) {
  if (reason === "first") return ["first seen in ", ""];
  if (reason === "ended") return ["position ended in ", ""];
  if (reason === "edited") return [inside ? "now in " : "no longer in ", " (zones changed)"];
  return [inside ? "entered " : "left ", ""];
}

/** Who has entered and left the room's zones, the latest first. */
export class Alerts {
  /** @type {Alert[]} */
  #alerts = [];
  #rows = new Map();
  #chosen;
  #zone;
  #hasZones = false;
  #list = byId("alerts");
  #userOf;
  #onPick;

  constructor({ userOf, onPick }) {
    this.#userOf = userOf;
    this.#onPick = onPick;
    this.#list.onkeydown = (event) => this.#keyPressed(event);
  }

  /** Another gateway, or the same one after a restart, gives the same ids to other alerts. */
  reset() {
    this.#chosen = undefined;
    this.show([]);
  }

  show(alerts) {
    this.#alerts = alerts;
    this.draw();
  }

  /** With no zone, those of every zone are shown. */
  keepTo(zone) {
    this.#zone = zone;
    this.draw();
  }

  expectSome(hasZones) {
    this.#hasZones = hasZones;
    this.draw();
  }

  /** An alert stays chosen only while its user is picked. */
  mark(user) {
    if (this.#chosen?.user !== user) this.#chosen = undefined;
    this.draw();
  }

  /** Call it each second, for the ages. */
  draw() {
    const shown = this.#shown;
    this.#rows = new Map(shown.map((alert) => [alert.id, this.#row(alert)]));
    arrange(this.#list, [...this.#rows.values()]);
    this.#list.setAttribute("aria-activedescendant", this.#rows.get(this.#chosen?.id)?.id ?? "");
    this.#list.hidden = !shown.length;
    byId("no-alerts").hidden = shown.length > 0;
    byId("alerts-card").hidden = !this.#hasZones && !this.#alerts.length;
    fill(byId("alerts-note"), [this.#zone ?? ""]);
  }

  get #shown() {
    return this.#alerts.filter(({ zone }) => this.#zone === undefined || zone === this.#zone);
  }

  #choose(alert) {
    this.#chosen = alert;
    this.#onPick(alert.user);
  }

  #keyPressed(event) {
    const shown = this.#shown;
    const at = shown.findIndex(({ id }) => id === this.#chosen?.id);
    const index = { ArrowDown: at + 1, ArrowUp: at - 1, Enter: at, Home: 0, End: Infinity }[event.key];
    if (index === undefined || !shown.length) return;
    event.preventDefault();
    const alert = shown[Math.max(0, Math.min(index, shown.length - 1))];
    this.#choose(alert);
    this.#rows.get(alert.id).scrollIntoView({ block: "nearest" });
  }

  #row(alert) {
    const row = this.#rows.get(alert.id) ?? element("li", { id: `alert-${alert.id}`, role: "option" });
    row.title = dateOf(alert.at);
    row.dataset.inside = alert.inside;
    row.setAttribute("aria-selected", alert.id === this.#chosen?.id);
    row.onclick = () => {
      this.#choose(alert);
      byId("map").scrollIntoView({ block: "nearest" });
    };
    const [before, after] = wordsOf(alert);
    fill(row, [
      element("span", { class: "way", "aria-hidden": "true" }),
      element("bdi", { class: "who clip" }, labelOf(this.#userOf(alert.user) ?? alert)),
      element("time", {}, ago(alert.at)),
      element("span", { class: "what clip" }, before, element("bdi", {}, alert.zone), after),
    ]);
    return row;
  }
}
