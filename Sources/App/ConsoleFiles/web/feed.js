import { byId, count, doorBadge, doors, element } from "./dom.js";

const KEPT = 60;
const titles = new Map([["mqtt", "MQTT"], ...doors]);

function describe({ signal, emoji, online, lat, lon }) {
  if (signal === "like") return ["❤️", "likes"];
  if (signal === "reaction") return [[...emoji].length > 8 || /\w/.test(emoji) ? "💬" : emoji, `reacts with ${emoji}`];
  if (signal === "presence") return online ? ["🟢", "joins"] : ["⚪", "leaves"];
  return ["📍", lat === undefined ? "has no position now" : `is at ${lat}, ${lon}`];
}

/** A line break after each comma that is outside a string, and nothing else changed: the digits stay as they came. */
const unfolded = (text) => text.replace(/("(?:[^"\\]|\\.)*")|,/g, (match, string) => string ?? ",\n ");

function forms(signal) {
  const panes = Object.entries(signal.forms).map(([door, form]) => {
    const [title, text] = [titles.get(door) ?? door, unfolded(form)];
    return element("section", { "data-door": door }, element("h3", { class: "door" }, title), element("pre", {}, text));
  });
  return element("div", { class: "forms" }, ...panes);
}

/** The latest signals. It holds still while one is open or has the focus, so that it can be read. */
export class Feed {
  #list = byId("feed");
  #isPaused = false;
  #unshown = 0;

  constructor() {
    byId("pause").onclick = ({ target }) => {
      this.#isPaused = !this.#isPaused;
      target.setAttribute("aria-pressed", this.#isPaused);
    };
  }

  reset() {
    this.#list.replaceChildren();
    this.#unshown = 0;
    byId("no-signals").hidden = false;
  }

  add(signals, total) {
    const isHeld = this.#isPaused || this.#list.querySelector("[open], :focus-visible");
    this.#unshown = isHeld ? this.#unshown + total : 0;
    const sampled = total > signals.length ? "A sample of a busy room" : "";
    byId("feed-note").textContent = isHeld ? `Holding still; ${count(this.#unshown)} more have passed` : sampled;
    if (isHeld || !signals.length) return;
    this.#list.prepend(...signals.map((signal) => this.#row(signal)).reverse());
    while (this.#list.children.length > KEPT) this.#list.lastChild.remove();
    byId("no-signals").hidden = true;
  }

  #row(signal) {
    const [icon, what] = describe(signal);
    const summary = element(
      "summary",
      {},
      element("time", {}, new Date().toTimeString().slice(0, 8)),
      element("span", { class: "clip", "aria-hidden": "true" }, icon),
      element("b", { class: "clip" }, signal.name ?? signal.user),
      element("span", { class: "what clip" }, what),
      doorBadge(signal.via),
    );
    const row = element("details", {}, summary);
    row.addEventListener("toggle", () => row.append(forms(signal)), { once: true });
    return row;
  }
}
