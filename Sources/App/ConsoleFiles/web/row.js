import { ago, dateOf, freshness } from "./age.js";
import { count, doorBadge, doorOf, element, fill } from "./dom.js";
import { isHere, labelOf, speedOf } from "./user.js";

/** @type {(row: HTMLElement, user: import("./user.js").User) => void} */
export function drawUser(row, user) {
  row.dataset.door = doorOf(user.via);
  row.dataset.age = isHere(user) ? freshness(user.at) : "left";
  const time = user.seen ?? user.at;
  const names = element("span", { class: "who clip" }, element("bdi", {}, labelOf(user)));
  if (labelOf(user) !== user.user) names.append(element("small", {}, user.user));
  const facts = isHere(user)
    ? [freshness(user.at) === "fresh" && speedOf(user), user.zones?.join(", "), user.state === "located" && "no presence"]
    : [user.seen && `Last seen ${dateOf(user.seen)}`, user.zones?.join(", ")];
  const otherwise = user.lat === undefined ? "No position" : `${user.lat.toFixed(4)}, ${user.lon.toFixed(4)}`;
  fill(row, [
    element("span", { class: "dot" }),
    names,
    isHere(user) ? doorBadge(user.via) : element("span", { class: "note" }, "left"),
    element("span", { class: "facts clip" }, facts.filter(Boolean).join(" · ") || otherwise),
    element("time", {}, time === undefined ? "" : ago(time)),
  ]);
}

/** @type {(row: HTMLElement, name: string, inside: number) => void} */
export function drawZone(row, name, inside) {
  row.className = "zone";
  fill(row, [
    element("span", { class: "dot" }),
    element("span", { class: "who clip" }, element("bdi", {}, name)),
    element("span", { class: "note" }, "zone"),
    element("span", { class: "facts clip" }, inside ? `${count(inside)} inside` : "Nobody inside"),
  ]);
}
