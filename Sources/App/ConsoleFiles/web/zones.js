import { byId, colour, count, element } from "./dom.js";
import { alphabetical } from "./order.js";

const MOST_NAMED = 30;
/** In pixels. A narrower zone has no room for its name. */
const NARROWEST_NAMED = 48;

/** @type {(shape: L.Circle | L.Polygon) => L.LatLng} */
function topOf(shape) {
  if (shape instanceof L.Circle) return L.latLng(shape.getBounds().getNorth(), shape.getLatLng().lng);
  return shape.getLatLngs().flat(2).reduce((top, corner) => (corner.lat > top.lat ? corner : top));
}

const nameOf = (shape) => String(shape.feature.properties.name);

/** A room's zones, on a canvas of their own under the pins, so that a pin's move does not draw them again. */
export class Zones {
  /** @param {L.Map} map */
  constructor(map) {
    this.map = map;
    map.createPane("zones").style.zIndex = "350";
    map.createPane("zone-names").style.zIndex = "450";
    this.options = { renderer: L.canvas({ pane: "zones" }), interactive: false };
    this.shapes = L.featureGroup().addTo(map);
    this.names = L.layerGroup().addTo(map);
    map.on("moveend", () => this.nameThoseInView());
  }

  /** @param {{shapes: {isPartial?: boolean} | null}} message The shapes are a GeoJSON FeatureCollection. */
  show({ shapes }) {
    const isPartial = Boolean(shapes && shapes.isPartial);
    const pointToLayer = ({ properties }, centre) => L.circle(centre, { ...this.options, radius: properties.radius });
    const layers = L.geoJSON(shapes, { ...this.options, pointToLayer }).getLayers();
    this.shapes.clearLayers();
    for (const layer of layers) this.shapes.addLayer(layer);
    const zones = `${count(layers.length)} ${layers.length === 1 ? "zone" : "zones"}`;
    byId("zone-key").textContent = isPartial ? `only the first ${zones}` : zones;
    byId("zone-key").hidden = !layers.length && !isPartial;
    this.recolour();
    this.nameThoseInView();
  }

  /** @returns {string[]} In order. */
  list() {
    return [...new Set(this.shapes.getLayers().map(nameOf))].sort(alphabetical);
  }

  /** @returns {L.LatLngBounds} Those of one zone, or of all. Not valid if there are none. */
  bounds(name) {
    const shapes = this.shapes.getLayers().filter((shape) => name === undefined || nameOf(shape) === name);
    return shapes.reduce((bounds, shape) => bounds.extend(shape.getBounds()), L.latLngBounds([]));
  }

  /** Makes one zone stand out, or none. */
  mark(name) {
    if (name === this.marked) return;
    this.marked = name;
    this.recolour();
    this.nameThoseInView();
  }

  recolour() {
    const plain = { color: colour("zone"), weight: 1.25, opacity: 0.75, fillOpacity: 0.08 };
    const marked = { ...plain, weight: 2.5, opacity: 1, fillOpacity: 0.18 };
    this.shapes.eachLayer((shape) => shape.setStyle(nameOf(shape) === this.marked ? marked : plain));
  }

  nameThoseInView() {
    const view = this.map.getBounds();
    const across = (corner) => this.map.project(corner).x;
    const wide = this.shapes.getLayers().filter((shape) => {
      const bounds = shape.getBounds();
      return view.intersects(bounds) && across(bounds.getNorthEast()) - across(bounds.getSouthWest()) > NARROWEST_NAMED;
    });
    this.names.clearLayers();
    const marked = this.shapes.getLayers().filter((shape) => nameOf(shape) === this.marked).slice(0, MOST_NAMED);
    for (const shape of new Set([...marked, ...(wide.length > MOST_NAMED ? [] : wide)])) {
      const html = element("bdi", marked.includes(shape) ? { class: "marked" } : {}, nameOf(shape));
      const icon = L.divIcon({ className: "zone-name", html, iconSize: [0, 0] });
      this.names.addLayer(L.marker(topOf(shape), { icon, pane: "zone-names", interactive: false, keyboard: false }));
    }
  }
}
