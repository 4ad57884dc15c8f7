import { freshness } from "./age.js";
import { colour, doorOf } from "./dom.js";
import { isHere } from "./user.js";

/** Metres a second. Below it a heading is noise. */
const SLOWEST_MOVING = 1;
/** Forward and sideways from the centre, in radii. */
const ARROW = [[1.3, 0], [-0.9, 0.9], [-0.45, 0], [-0.9, -0.9]];

const styles = new Map();

/** Call it when the theme has changed, and then `restyle` on each pin. */
export function forgetColours() {
  styles.clear();
}

/**
 * @param {string} door
 * @param {"fresh" | "stale" | "old" | "left"} age An old pin is hollow, so that it differs by more than its colour.
 * @param {boolean} isMoving
 * @param {number} scale
 * @returns {L.CircleMarkerOptions}
 */
function styleOf(door, age, isMoving, scale) {
  const key = [door, age, isMoving, scale].join();
  if (!styles.has(key)) {
    const looks = {
      fresh: { radius: isMoving ? 7.5 : 5.5, color: colour("card"), fillColor: colour(door), fillOpacity: 1 },
      stale: { radius: 4.5, color: colour(door), fillColor: colour(door), fillOpacity: 0.3, weight: 1 },
      old: { radius: 4, color: colour("soft"), fillOpacity: 0 },
      left: { radius: 5, color: colour("soft"), fillOpacity: 0, weight: 2 },
    };
    const look = { weight: 1.5, ...looks[age] };
    styles.set(key, { ...look, radius: look.radius * scale, weight: look.weight * scale });
  }
  return styles.get(key);
}

/** A user on the map's canvas: a dot, an arrow while they move, or a cross where they were when they left. */
export const Pin = L.CircleMarker.extend({
  options: { bubblingMouseEvents: false },
  scale: 1,

  /** @param {import("./user.js").User} user */
  show(user) {
    this.user = user;
    this.restyle();
    this.setLatLng([user.lat, user.lon]);
  },

  restyle() {
    const { via, at, speed, heading } = this.user;
    this.age = isHere(this.user) ? freshness(at) : "left";
    this.isMoving = this.age === "fresh" && speed >= SLOWEST_MOVING && Number.isFinite(heading);
    const style = styleOf(doorOf(via), this.age, this.isMoving, this.scale);
    if (style !== this.style) this.setStyle(style);
    this.style = style;
  },

  /** Leaflet's hook for drawing a shape of one's own. */
  _updatePath() {
    const renderer = this._renderer;
    if (!this.isMoving && this.age !== "left") return renderer._updateCircle(this);
    if (!renderer._drawing || this._empty()) return undefined;
    renderer._ctx.beginPath();
    if (this.isMoving) this.traceArrow(renderer._ctx);
    else this.traceCross(renderer._ctx);
    return renderer._fillStroke(renderer._ctx, this);
  },

  traceCross(pen) {
    const { x, y } = this._point;
    const arm = this._radius * Math.SQRT1_2;
    for (const rise of [arm, -arm]) {
      pen.moveTo(x - arm, y - rise);
      pen.lineTo(x + arm, y + rise);
    }
  },

  traceArrow(pen) {
    const angle = (this.user.heading * Math.PI) / 180;
    const east = Math.sin(angle) * this._radius;
    const north = Math.cos(angle) * this._radius;
    for (const [ahead, aside] of ARROW) {
      pen.lineTo(this._point.x + ahead * east + aside * north, this._point.y - ahead * north + aside * east);
    }
    pen.closePath();
  },
});
