import { clockOf, lengthOf } from "./age.js";
import { byId, colour, element, overlap } from "./dom.js";

/** With more stops than this, only the one that the slider is at has its length on the map. */
const MOST_LABELLED = 40;
/** Leaflet adds a marker's height on the screen to its z-index, so layers must lie further apart than two discs. */
const LAYER = 50;
const TOP = 1000 * LAYER;

/** A journey on the map: bold up to the slider's time and faint after it, with a dashed line across each silence. */
export class Trail {
  #map;
  #layers = L.layerGroup();
  #lines;
  #stops = new Map();
  #cursorLabel = element("span");
  #cursor;
  #journey;
  /** The indices of the first and last fix of each stretch that has no silence. */
  #stretches = [];
  #onSeek;
  /** Nothing if no trail is shown. */
  bounds;

  constructor(map, onSeek) {
    this.#map = map;
    this.#onSeek = onSeek;
    map.createPane("trail").style.zIndex = "380";
    const options = { renderer: L.canvas({ pane: "trail" }), interactive: false };
    const line = (style) => L.polyline([], { ...options, ...style });
    this.#lines = {
      silences: line({ weight: 2, opacity: 0.8, dashArray: "2 7" }),
      whole: line({ weight: 3, opacity: 0.35 }),
      casing: line({ weight: 7, opacity: 0.85 }),
      driven: line({ weight: 3.5 }),
    };
    const icon = L.divIcon({ className: "trail-cursor", iconSize: [16, 16], html: this.#cursorLabel });
    this.#cursor = L.marker([0, 0], { icon, interactive: false, keyboard: false, zIndexOffset: TOP + LAYER });
    map.on("moveend", () => this.#hideCoveredLengths());
  }

  /** @param {import("./journey.js").Journey | undefined} journey */
  show(journey) {
    this.#journey = journey;
    this.#layers.clearLayers().addTo(this.#map);
    this.#stops.clear();
    this.bounds = journey && L.latLngBounds(journey.fixes);
    byId("map").classList.toggle("has-trail", Boolean(journey));
    if (!journey) return;
    const { fixes, stops } = journey;
    const ends = [...fixes.keys()].filter((index) => index === fixes.length - 1 || journey.isSilentAfter(index));
    this.#stretches = ends.map((last, index) => [index ? ends[index - 1] + 1 : 0, last]);
    this.#lines.whole.setLatLngs(this.#stretches.map(([first, last]) => fixes.slice(first, last + 1)));
    this.#lines.silences.setLatLngs(ends.slice(0, -1).map((last) => fixes.slice(last, last + 2)));
    this.recolour();
    this.#stops = new Map(stops.map((stop, index) => [stop, this.#markerOf(stop, index + 1)]));
    for (const layer of [...Object.values(this.#lines), ...this.#stops.values(), this.#cursor]) this.#layers.addLayer(layer);
  }

  seek(moment) {
    const driven = this.#stretches
      .filter(([first]) => first <= moment.index)
      .map(([first, last]) => this.#journey.fixes.slice(first, Math.min(last, moment.index) + 1));
    if (!moment.isSilent) driven.at(-1).push(moment);
    this.#lines.casing.setLatLngs(driven);
    this.#lines.driven.setLatLngs(driven);
    this.#cursor.setLatLng(moment.stop ?? moment);
    this.#cursorLabel.textContent = clockOf(moment.time);
    this.#cursor.getElement().classList.toggle("stopped", Boolean(moment.stop));
    for (const [index, [stop, marker]] of [...this.#stops].entries()) {
      marker.getElement().classList.toggle("current", stop === moment.stop);
      marker.setZIndexOffset(stop === moment.stop ? TOP : index * LAYER);
    }
    this.#hideCoveredLengths();
  }

  recolour() {
    for (const [name, line] of Object.entries(this.#lines)) line.setStyle({ color: colour(name === "casing" ? "sea" : "accent") });
  }

  #markerOf(stop, number) {
    const html = element("div", {}, element("b", { class: "stop-number" }, String(number)), element("span", {}, lengthOf(stop.seconds)));
    const icon = L.divIcon({ className: "trail-stop", iconSize: [20, 20], html });
    return L.marker(stop, { icon, keyboard: false }).on("click", () => this.#onSeek(stop.from));
  }

  /** Of stops at one place only the top one has its length, or a number would stand beside another stop's. */
  #hideCoveredLengths() {
    const markers = [...this.#stops.values()].sort((one, other) => other.options.zIndexOffset - one.options.zIndexOffset);
    const icons = markers.map((marker) => marker.getElement());
    const discs = icons.map((icon) => icon.getBoundingClientRect());
    const labels = icons.map((icon) => icon.querySelector("span"));
    const taken = [...discs];
    labels.map((label) => label.getBoundingClientRect()).forEach((box, index) => {
      const hasRoom = icons.length <= MOST_LABELLED
        && !taken.some((other) => overlap(box, other))
        && !discs.slice(0, index).some((above) => overlap(discs[index], above));
      const isShown = hasRoom || icons[index].classList.contains("current");
      labels[index].classList.toggle("covered", !isShown);
      if (isShown) taken.push(box);
    });
  }
}
