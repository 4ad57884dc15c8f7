import { arrange, byId, element } from "./dom.js";

/** The choice of one zone. It outlasts the zone itself, so that a list never changes its meaning unasked. */
export class ZoneFilter {
  #select = byId("zone-filter");
  #all = this.#select.firstElementChild;
  #options = new Map();
  #names = [];
  #onChoose;

  /** @param {(zone: string | undefined) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#select.onchange = () => this.choose(this.#select.value || undefined);
  }

  /** @param {string[]} names In order. */
  offer(names) {
    this.#names = names;
    this.#draw();
  }

  choose(zone) {
    this.zone = zone;
    this.#draw();
    this.#onChoose(zone);
  }

  #draw() {
    const isGone = this.zone !== undefined && !this.#names.includes(this.zone);
    const names = isGone ? [...this.#names, this.zone] : this.#names;
    this.#options = new Map(names.map((name) => [name, this.#options.get(name) ?? element("option", { value: name })]));
    for (const [name, option] of this.#options) {
      const label = isGone && name === this.zone ? `${name} (not on the map)` : name;
      if (option.textContent !== label) option.textContent = label;
    }
    arrange(this.#select, [this.#all, ...this.#options.values()]);
    if (this.#select.value !== (this.zone ?? "")) this.#select.value = this.zone ?? "";
    this.#select.hidden = !names.length;
    this.#select.classList.toggle("chosen", this.zone !== undefined);
  }
}
