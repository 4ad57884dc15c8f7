import { colour, element } from "./dom.js";

/** Lines of latitude and longitude, so that the map gives scale and bearings with no tiles and no internet. */
export const Graticule = L.GridLayer.extend({
  /** @type {(coordinates: {x: number, y: number, z: number}) => HTMLCanvasElement} */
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
    pen.font = "10px Inter, system-ui";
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
