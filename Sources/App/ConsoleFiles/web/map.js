import { freshness } from "./age.js";
import { byId, count, doorOf, element, overlap } from "./dom.js";
import { Graticule } from "./graticule.js";
import { forgetColours, Pin } from "./pin.js";
import { Trail } from "./trail.js";
import { hasPlace, isHere, labelOf } from "./user.js";
import { Zones } from "./zones.js";

/** With no more pins than this in view, each has its name. */
const LABELLED = 80;
/** Square pixels. With less of the map than this for each pin in view, they are drawn small. */
const ROOM_FOR_A_PIN = 1500;
const CLOSE_ZOOM = 14;
const CLOSEST_ZONE_ZOOM = 17;
const CLOSEST_TRAIL_ZOOM = 16;

const labelFor = (user) => element("bdi", isHere(user) ? {} : { class: "left" }, labelOf(user));

/** Pins, drawn on one canvas. The view follows them all, or the one that is picked, until the user moves it. */
export class PinMap {
  #pins = new Map();
  #map = L.map("map", {
    // The tolerance is room for a finger, and for an arrow's tip when its place is wiped.
    renderer: L.canvas({ tolerance: 5 }),
    zoomControl: false,
    attributionControl: false,
    trackResize: false,
    minZoom: 1,
    maxZoom: 19,
  }).setView([30, 0], 2);
  #graticule = new Graticule({ noWrap: true });
  #zones = new Zones(this.#map);
  #trail;
  /** Only today's trail leads to the pin, so only then are the two kept in view together. */
  #isTrailOfToday = false;
  #tiles;
  #ringLabel = element("bdi");
  #ring = L.marker([0, 0], {
    icon: L.divIcon({ className: "ring", iconSize: [30, 30], html: this.#ringLabel }),
    interactive: false,
    keyboard: false,
  });
  #marked;
  /** The view is yet to go to the picked user, whose position may come later. */
  #awaitsPlace = false;
  /** "all", "picked", "trail", "zone" or "nothing". */
  #following = "all";
  #isFramed = false;
  #undrawn = new Map();
  #drawing;
  #tidying;
  #onPick;

  constructor({ onPick, onPlace, onSeek }) {
    this.#trail = new Trail(this.#map, onSeek);
    this.#onPick = onPick;
    this.#map.addLayer(this.#graticule);
    L.control.zoom({ position: "bottomright" }).addTo(this.#map);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(this.#map);
    this.#map.on("click", ({ latlng }) => onPlace(`${latlng.lat.toFixed(5)},${latlng.wrap().lng.toFixed(5)}`));
    const letGo = () => (this.#following = "nothing");
    for (const gesture of ["pointerdown", "wheel"]) byId("map").addEventListener(gesture, letGo, true);
    byId("map").addEventListener("keydown", ({ key }) => /^Arrow|^[-+=_]$/.test(key) && letGo(), true);
    this.#map.on("moveend", () => this.#tidySoon());
    byId("fit").onclick = () => this.showAll();
    new ResizeObserver(() => {
      this.#map.invalidateSize();
      this.#isFramed = false;
      this.#follow();
    }).observe(byId("map"));
  }

  reset(tiles) {
    // Tiles blur between their own zoom levels.
    this.#map.options.zoomSnap = tiles ? 1 : 0.25;
    this.#tiles?.forEach((part) => part.remove());
    this.#tiles = tiles && [L.tileLayer(tiles.url, { maxZoom: 19, zIndex: 2 }).addTo(this.#map)];
    if (tiles?.attribution) {
      const escaped = element("p", {}, tiles.attribution).innerHTML;
      this.#tiles.push(L.control.attribution({ prefix: false }).addAttribution(escaped).addTo(this.#map));
    }
    for (const user of this.#pins.keys()) this.#remove(user);
    this.#undrawn.clear();
    this.#isFramed = false;
  }

  /** Any move may draw every pin again, so moves wait for each other, and longer in a crowd. */
  update(users) {
    for (const user of users) this.#undrawn.set(user.user, user);
    this.#drawing ??= setTimeout(() => this.#draw(), Math.min(this.#pins.size / 2, 1000));
  }

  showZones(zones) {
    this.#zones.show(zones);
    this.#tidySoon();
  }

  get zoneNames() {
    return this.#zones.list();
  }

  get isEmpty() {
    return !this.#pins.size && !this.#zones.shapes.getLayers().length;
  }

  markZone(name) {
    this.#zones.mark(name);
  }

  /** Goes to the zone that is marked. */
  frameZone() {
    this.#following = "zone";
    this.#isFramed = false;
    this.#follow();
  }

  /** With no journey, it shows none. */
  showTrail(journey, { afresh = false, isToday = false } = {}) {
    this.#trail.show(journey);
    this.#isTrailOfToday = isToday;
    if (!afresh) return;
    this.#following = "trail";
    this.#isFramed = false;
    this.#follow();
  }

  seekTrail(moment, { isAsked }) {
    this.#trail.seek(moment);
    if (isAsked) this.#map.panInside(moment, { ...this.#clearView(), animate: false });
  }

  showAll() {
    this.#following = "all";
    this.#isFramed = false;
    this.#follow();
  }

  /** Rings the picked user, who needs no pin: they may have left, or be one of too many to draw. */
  mark(user, { afresh = false } = {}) {
    this.#marked = user && hasPlace(user) ? user : undefined;
    this.#awaitsPlace ||= afresh;
    if (this.#awaitsPlace && this.#marked) {
      this.#awaitsPlace = false;
      this.#following = this.#trail.bounds ? "trail" : "picked";
      this.#isFramed = false;
    }
    if (this.#marked) {
      this.#ringLabel.textContent = labelOf(user);
      this.#ring.setLatLng([user.lat, user.lon]).addTo(this.#map);
      const age = isHere(user) ? freshness(user.at) : "left";
      Object.assign(this.#ring.getElement().dataset, { age, door: doorOf(user.via), hasPin: this.#pins.has(user.user) });
      if (this.#following === "picked") this.#follow();
    } else {
      this.#ring.remove();
    }
    this.#tidySoon();
  }

  /** Call it each second, so that pins fade with no news. */
  tick() {
    let quiet = 0;
    for (const pin of this.#pins.values()) {
      pin.restyle();
      if (pin.age === "stale" || pin.age === "old") quiet += 1;
    }
    byId("count-quiet").textContent = count(quiet);
    byId("quiet").hidden = quiet === 0;
  }

  recolour() {
    this.#graticule.redraw();
    this.#zones.recolour();
    this.#trail.recolour();
    forgetColours();
    this.tick();
  }

  #draw() {
    for (const user of this.#undrawn.values()) {
      if (user.state && hasPlace(user)) this.#place(user);
      else this.#remove(user.user);
    }
    this.#undrawn.clear();
    this.#drawing = undefined;
    this.#tidySoon();
  }

  #place(user) {
    const known = this.#pins.get(user.user);
    if (known) {
      const isRelabelled = labelOf(known.user) !== labelOf(user) || isHere(known.user) !== isHere(user);
      if (isRelabelled) known.setTooltipContent(labelFor(user));
      return known.show(user);
    }
    const pin = new Pin([user.lat, user.lon]);
    pin.show(user);
    pin.on("mouseover", () => pin.getTooltip() || this.#label(pin, false).openTooltip());
    pin.on("click", () => this.#onPick(user.user));
    this.#pins.set(user.user, pin.addTo(this.#map));
  }

  #label(pin, permanent) {
    return pin.bindTooltip(labelFor(pin.user), { permanent, direction: "right", offset: [2, 0] });
  }

  #remove(user) {
    this.#pins.get(user)?.remove();
    this.#pins.delete(user);
  }

  #tidySoon() {
    this.#tidying ??= setTimeout(() => this.#tidy(), this.#pins.size > 500 ? 1000 : 200);
  }

  #tidy() {
    this.#follow();
    this.#tidying = undefined;
    byId("no-pins").hidden = Boolean(this.#pins.size || this.#marked);
    byId("left-key").hidden = ![...this.#pins.values()].some((pin) => pin.age === "left");
    const view = this.#map.getBounds();
    const inView = [...this.#pins.values()].filter((pin) => view.contains(pin.getLatLng()));
    // Those who have left do not cost the others their names.
    const live = inView.filter((pin) => pin.age !== "left");
    const labelled = new Set([inView, live].find((pins) => pins.length <= LABELLED));
    labelled.delete(this.#pins.get(this.#marked?.user));
    const size = this.#map.getSize();
    const scale = inView.length * ROOM_FOR_A_PIN > size.x * size.y ? 0.6 : 1;
    for (const pin of this.#pins.values()) {
      pin.scale = scale;
      pin.restyle();
      if (labelled.has(pin) === Boolean(pin.getTooltip()?.options.permanent)) continue;
      pin.unbindTooltip();
      if (labelled.has(pin)) this.#label(pin, true);
    }
    this.#hideCoveredLabels(labelled.size ? inView : []);
  }

  #hideCoveredLabels(pins) {
    const labels = [...byId("map").querySelectorAll(".leaflet-tooltip")];
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const shown = [...byId("map").querySelectorAll(".ring, .ring bdi, .zone-name bdi, .trail-stop, .trail-stop span")].map((name) => name.getBoundingClientRect());
    const frame = byId("map").getBoundingClientRect();
    for (const pin of pins) {
      const { x, y } = this.#map.latLngToContainerPoint(pin.getLatLng());
      shown.push(new DOMRect(frame.x + x - 2, frame.y + y - 2, 4, 4));
    }
    boxes.forEach((box, index) => {
      const isCovered = shown.some((other) => overlap(box, other));
      labels[index].classList.toggle("covered", isCovered);
      if (!isCovered) shown.push(box);
    });
  }

  #follow() {
    if (this.#following === "all") this.#frameAll();
    if (this.#following === "picked" && this.#marked) this.#framePicked();
    if (this.#following === "zone" && !this.#isFramed) this.#frameMarkedZone();
    if (this.#following === "trail") this.#frameTrail();
  }

  /** The margins that the figures and the user's card may cover. */
  #clearView() {
    const [card, map] = ["card", "map"].map((id) => byId(id).getBoundingClientRect());
    const left = overlap(card, map) ? card.right - map.left : 0;
    return { paddingTopLeft: [left + 30, left ? 40 : 90], paddingBottomRight: [70, 50] };
  }

  #frameTrail() {
    if (!this.#trail.bounds) {
      if (this.#marked && !this.#map.getBounds().contains(this.#marked)) this.#map.panTo(this.#marked, { animate: false });
      return;
    }
    const bounds = this.#trail.bounds.pad(0);
    if (this.#isTrailOfToday && this.#marked) bounds.extend(L.latLng(this.#marked));
    if (this.#isFramed && this.#map.getBounds().contains(bounds)) return;
    this.#map.fitBounds(bounds, { ...this.#clearView(), maxZoom: CLOSEST_TRAIL_ZOOM, animate: false });
    this.#isFramed = true;
  }

  #frameMarkedZone() {
    const bounds = this.#zones.marked === undefined ? undefined : this.#zones.bounds(this.#zones.marked);
    if (bounds?.isValid()) this.#map.fitBounds(bounds.pad(0.3), { maxZoom: CLOSEST_ZONE_ZOOM, animate: false });
    this.#isFramed = true;
  }

  #framePicked() {
    const place = [this.#marked.lat, this.#marked.lon];
    if (this.#isFramed && this.#map.getBounds().pad(-0.3).contains(place)) return;
    this.#map.setView(place, Math.max(this.#map.getZoom(), CLOSE_ZOOM), { animate: false });
    this.#isFramed = true;
  }

  #frameAll() {
    const places = [...this.#pins.values()].map((pin) => pin.getLatLng());
    const bounds = places.length ? L.latLngBounds(places) : this.#zones.bounds();
    if (!bounds.isValid()) return;
    const isInView = this.#map.getBounds().pad(-0.02).contains(bounds);
    const isTiny = Math.min(this.#map.getBoundsZoom(bounds), 15) > this.#map.getZoom() + 2;
    if (this.#isFramed && isInView && !isTiny) return;
    this.#map.fitBounds(bounds, { paddingTopLeft: [30, 76], paddingBottomRight: [60, 44], maxZoom: 15, animate: false });
    this.#isFramed = places.length > 0;
  }
}
