import { byId, colour, count, doorOf, element } from "./dom.js";

const LABELLED = 40;

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Lines of latitude and longitude, so that the map gives scale and bearings with no tiles and no internet. */
const Graticule = L.GridLayer.extend({
  createTile(coordinates) {
    const size = this.getTileSize().x;
    const tile = element("canvas", { width: size * devicePixelRatio, height: size * devicePixelRatio });
    const pen = tile.getContext("2d");
    const origin = L.point(coordinates.x * size, coordinates.y * size);
    const [from, to] = [origin, origin.add([size, size])].map((point) => this._map.unproject(point, coordinates.z));
    const wanted = (to.lng - from.lng) / 3;
    const unit = 10 ** Math.floor(Math.log10(wanted));
    const step = wanted > 20 ? 30 : unit * [1, 2, 5, 10].find((factor) => unit * factor >= wanted);
    const label = (degrees) => `${+degrees.toFixed(6)}°`;
    const at = (lat, lng) => this._map.project([lat, lng], coordinates.z).subtract(origin);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "10px system-ui";
    for (let lng = Math.floor(from.lng / step) * step; lng <= to.lng; lng += step) {
      pen.fillStyle = colour("grid");
      pen.fillRect(Math.round(at(0, lng).x), 0, 1, size);
      for (let lat = Math.floor(to.lat / step) * step; lat <= from.lat + step; lat += step) {
        const { x, y } = at(lat, lng);
        pen.fillStyle = colour("grid");
        pen.fillRect(0, Math.round(y), size, 1);
        if (Math.round(lng / step) % 3 || Math.round(lat / step) % 2) continue;
        pen.fillStyle = colour("soft");
        pen.fillText(`${label(lat)} ${label(lng)}`, x + 5, y + 13);
      }
    }
    return tile;
  },
});

/** Pins, drawn on one canvas. The view follows them until the user moves it. */
export class PinMap {
  #pins = new Map();
  #map = L.map("map", { preferCanvas: true, zoomControl: false, attributionControl: false, minZoom: 1, maxZoom: 19 });
  #graticule = new Graticule({ noWrap: true });
  #tiles;
  #isFollowing = true;
  #fitting;

  constructor(onPick) {
    this.#map.setView([30, 0], 2).addLayer(this.#graticule);
    L.control.zoom({ position: "bottomleft" }).addTo(this.#map);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(this.#map);
    this.#map.on("click", ({ latlng }) => onPick(`${latlng.lat.toFixed(5)},${latlng.wrap().lng.toFixed(5)}`));
    for (const gesture of ["pointerdown", "wheel"]) byId("map").addEventListener(gesture, () => this.#letGo(), true);
    byId("map").addEventListener("keydown", ({ key }) => key !== "Tab" && this.#letGo(), true);
    this.#map.on("moveend", () => this.#hideCoveredLabels());
    byId("fit").onclick = () => this.#fit(true);
  }

  reset(positions, tiles) {
    this.#tiles?.forEach((part) => part.remove());
    this.#tiles = tiles && [L.tileLayer(tiles.url, { maxZoom: 19, zIndex: 2 }).addTo(this.#map)];
    if (tiles?.attribution) {
      const escaped = element("p", {}, tiles.attribution).innerHTML;
      this.#tiles.push(L.control.attribution({ prefix: false }).addAttribution(escaped).addTo(this.#map));
    }
    for (const user of this.#pins.keys()) this.#remove(user);
    this.update(positions);
    if (this.#isFollowing) this.#fit(true);
  }

  update(positions) {
    for (const position of positions) {
      if (position.lat === undefined) this.#remove(position.user);
      else this.#place(position);
    }
    byId("count-pins").textContent = count(this.#pins.size);
    byId("no-pins").hidden = this.#pins.size > 0;
    this.#fitting ??= setTimeout(() => this.#tidy(), this.#pins.size > 500 ? 2000 : 200);
  }

  recolour() {
    this.#graticule.redraw();
    this.#styles.clear();
    for (const pin of this.#pins.values()) pin.setStyle(this.#style(pin.door));
  }

  #styles = new Map();

  #style(door) {
    if (!this.#styles.has(door)) {
      this.#styles.set(door, { radius: 6, weight: 2, color: colour("card"), fillColor: colour(door), fillOpacity: 1 });
    }
    return this.#styles.get(door);
  }

  #place({ user, name, via, lat, lon }) {
    const [door, label] = [doorOf(via), name ?? user];
    const known = this.#pins.get(user);
    if (known) {
      known.setLatLng([lat, lon]);
      if (known.door !== door) known.setStyle(this.#style(door));
      if (known.label !== label) known.setTooltipContent(element("bdi", {}, label));
      return void Object.assign(known, { door, label });
    }
    const pin = Object.assign(L.circleMarker([lat, lon], this.#style(door)), { door, label });
    pin.on("mouseover", () => pin.getTooltip() || this.#label(pin, false).openTooltip());
    this.#pins.set(user, pin.addTo(this.#map));
  }

  #label(pin, permanent) {
    return pin.bindTooltip(element("bdi", {}, pin.label), { permanent, direction: "right", offset: [2, 0] });
  }

  #remove(user) {
    this.#pins.get(user)?.remove();
    this.#pins.delete(user);
  }

  #tidy() {
    this.#fitting = undefined;
    const areFew = this.#pins.size <= LABELLED;
    for (const pin of this.#pins.values()) {
      if (areFew === Boolean(pin.getTooltip()?.options.permanent)) continue;
      pin.unbindTooltip();
      if (areFew) this.#label(pin, true);
    }
    if (this.#isFollowing) this.#fit(false);
    this.#hideCoveredLabels();
  }

  #hideCoveredLabels() {
    const labels = [...byId("map").querySelectorAll(".leaflet-tooltip")];
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const shown = [];
    boxes.forEach((box, index) => {
      const isCovered = shown.some((other) => overlap(box, other));
      labels[index].classList.toggle("covered", isCovered);
      if (!isCovered) shown.push(box);
    });
  }

  #letGo() {
    this.#isFollowing = false;
  }

  #fit(always) {
    this.#isFollowing = true;
    if (!this.#pins.size) return;
    const bounds = L.latLngBounds([...this.#pins.values()].map((pin) => pin.getLatLng()));
    const isInView = this.#map.getBounds().pad(-0.05).contains(bounds);
    const isTiny = Math.min(this.#map.getBoundsZoom(bounds), 15) > this.#map.getZoom() + 2;
    if (!always && isInView && !isTiny) return;
    this.#map.fitBounds(bounds, { paddingTopLeft: [50, 80], paddingBottomRight: [90, 24], maxZoom: 15, animate: false });
  }
}
