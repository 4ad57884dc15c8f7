import { ago, dateOf, freshness } from "./age.js";
import { byId, doorBadge, element, fill } from "./dom.js";
import { hasPlace, labelOf, speedOf } from "./user.js";

/** @typedef {import("./user.js").User} User */

const STATES = { online: "Online", located: "A position, but no presence", left: "Has left" };
const COMPASS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"];

/** @type {(value: number | undefined, unit: string) => string} */
const measure = (value, unit) => (Number.isFinite(value) ? `${Math.round(value)}${unit}` : "");

/**
 * @param {User} user
 * @returns {string[][]} Names and values, of which an empty one is not known.
 */
function factsOf(user) {
  const heading = measure(user.heading, `° ${COMPASS[Math.round(user.heading / 45) % COMPASS.length]}`);
  return [
    ["Last seen", user.seen === undefined ? "" : `${ago(user.seen)}\n${dateOf(user.seen)}`],
    [user.isUndated ? "Heard (undated)" : "Reported", user.at === undefined ? "" : ago(user.at)],
    ["Speed", [speedOf(user), heading].filter(Boolean).join(" · ")],
    ["Zones", (user.zones || []).join(", ")],
    ["Position", hasPlace(user) ? `${user.lat.toFixed(5)}, ${user.lon.toFixed(5)}` : "none"],
    ["Accuracy", measure(user.accuracy, " m")],
    ["Altitude", measure(user.altitude, " m")],
  ];
}

/** @type {(id: string, facts: string[][]) => void} */
function showFacts(id, facts) {
  fill(byId(id), facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  byId(id).hidden = facts.length === 0;
}

/** @param {User | undefined} user The one who is picked. */
export function showCard(user) {
  const card = byId("card");
  card.hidden = !user;
  if (!user) return;
  card.dataset.state = user.state || "unknown";
  card.dataset.age = freshness(user.at);
  fill(byId("card-name"), [labelOf(user)]);
  const id = labelOf(user) === user.user ? [] : [element("code", { class: "clip" }, user.user)];
  const state = element("span", { class: "state" }, STATES[user.state] || "Not known in this room");
  fill(byId("card-state"), [state, ...id, ...(user.state === "online" ? [doorBadge(user.via)] : [])]);
  showFacts("card-facts", user.state ? factsOf(user).filter(([, value]) => value) : []);
  showFacts("card-data", user.data || []);
}
