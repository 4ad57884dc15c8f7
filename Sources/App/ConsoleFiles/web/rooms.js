import { byId, count, element, fill } from "./dom.js";

/** @typedef {{room: string, members: number, viewers?: number, size: number}} Listed */

/** @type {(room: Listed, isShown: boolean) => HTMLElement} */
function row({ room, members, viewers, size }, isShown) {
  const figures = viewers === undefined ? `${count(size)} here` : `${count(viewers)} watching · ${count(members)} online`;
  const link = element("a", { href: `#${room}`, ...(isShown ? { "aria-current": "page" } : {}) });
  link.append(element("b", { class: "clip" }, room), element("span", { class: "note" }, figures));
  return element("li", {}, link);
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
  byId("rooms-note").textContent = roomCount > rooms.length ? `the busiest of ${count(roomCount)}` : `${count(roomCount)} live`;
  fill(byId("room-list"), rooms.map((room) => row(room, room.room === shown)));

  const pairs = settings ? flatten(settings, "") : [];
  byId("settings-card").hidden = !isManaged;
  byId("settings-hint").hidden = pairs.length > 0;
  byId("settings-hint").textContent = exists ? "It has only those of bridge.yml." : "This room has not been made, or has ended.";
  fill(byId("settings"), pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}
