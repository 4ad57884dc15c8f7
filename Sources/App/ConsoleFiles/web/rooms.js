import { endOf } from "./age.js";
import { arrange, byId, count, element, fill } from "./dom.js";

/** @typedef {{room: string, members: number, viewers?: number, size: number}} Listed */

/** A row is kept while its figures change, or it would lose the focus each second. */
let rows = new Map();

/** @type {(room: Listed, isShown: boolean) => HTMLElement} */
function row({ room, members, viewers, size }, isShown) {
  const figures = viewers === undefined ? `${count(size)} here` : `${count(viewers)} watching · ${count(members)} online`;
  const item = rows.get(room) ?? element("li", {}, element("a", { href: `#${room}` }));
  item.firstChild.ariaCurrent = isShown ? "page" : null;
  fill(item.firstChild, [element("b", { class: "clip" }, room), element("span", { class: "note" }, figures)]);
  return item;
}

/**
 * Each setting as bridge.yml would name it, such as `crowd.rate`.
 * @type {(value: unknown, path: string) => [string, string][]}
 */
function flatten(value, path) {
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return [[path, value.join(" ") || "none"]];
  if (value === null || typeof value !== "object" || Array.isArray(value)) {
    return [[path, typeof value === "string" ? value : JSON.stringify(value)]];
  }
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, path ? `${path}.${key}` : key));
}

/**
 * @param {{rooms: Listed[], roomCount: number, isManaged: boolean, exists: boolean, settings?: object}} status
 * @param {string} shown
 */
export function showRooms({ rooms, roomCount, isManaged, exists, settings }, shown) {
  byId("rooms-card").hidden = rooms.length < 2 && !isManaged;
  byId("rooms-note").textContent = roomCount > rooms.length ? `the busiest of ${count(roomCount)}` : `${count(rooms.length)} ${rooms.length === 1 ? "room" : "rooms"}`;
  const focused = document.activeElement;
  rows = new Map(rooms.map((room) => [room.room, row(room, room.room === shown)]));
  arrange(byId("room-list"), [...rows.values()]);
  // A room that has overtaken another has been moved, which takes the focus from it.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });

  const pairs = settings ? flatten(settings, "") : [];
  byId("settings-card").hidden = !isManaged;
  byId("settings-hint").hidden = pairs.length > 0;
  byId("settings-hint").textContent = exists ? "It has only those of bridge.yml." : "This room has not been made, or has ended.";
  const written = (name, value) => (name === "until" ? element("time", { datetime: value, title: value }, endOf(value)) : value);
  fill(byId("settings"), pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, written(name, value))]));
}
