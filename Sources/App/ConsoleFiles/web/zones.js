import { byId, colour, count, element } from "./dom.js";

const MOST_NAMED = 30;
/** In pixels. A narrower zone has no room for its name. */
const NARROWEST_NAMED = 48;

/** @type {(shape: L.Circle | L.Polygon) => L.LatLng} */
function topOf(shape) {
  if (shape instanceof L.Circle) return L.latLng(shape.getBounds().getNorth(), shape.getLatLng().lng);
  return shape.getLatLngs().flat(2).reduce((top, corner) => (corner.lat > top.lat ? corner : top));
}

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

  /** @returns {L.LatLngBounds} Not valid if there are none. */
  bounds() {
    return this.shapes.getBounds();
  }

  recolour() {
    this.shapes.setStyle({ color: colour("zone"), weight: 1.25, opacity: 0.75, fillOpacity: 0.08 });
  }

  nameThoseInView() {
    const view = this.map.getBounds();
    const across = (corner) => this.map.project(corner).x;
    const named = this.shapes.getLayers().filter((shape) => {
      const bounds = shape.getBounds();
      return view.intersects(bounds) && across(bounds.getNorthEast()) - across(bounds.getSouthWest()) > NARROWEST_NAMED;
    });
    this.names.clearLayers();
    if (named.length > MOST_NAMED) return;
    for (const shape of named) {
      const html = element("bdi", {}, String(shape.feature.properties.name));
      const icon = L.divIcon({ className: "zone-name", html, iconSize: [0, 0] });
      this.names.addLayer(L.marker(topOf(shape), { icon, pane: "zone-names", interactive: false, keyboard: false }));
    }
  }
}
