/**
 * What the gateway says of a user. Without a state, it is a stranger or no longer listed.
 * @typedef {object} User
 * @property {string} user
 * @property {"online" | "located" | "left"} [state] "located" has a position and no presence.
 * @property {string} [name]
 * @property {string} [via]
 * @property {number} [lat]
 * @property {number} [lon]
 * @property {number} [speed] Metres a second.
 * @property {number} [heading]
 * @property {number} [at] When they last reported their position.
 * @property {number} [seen] When someone who has left was last seen.
 * @property {string[]} [zones]
 * @property {number} [accuracy] This and the rest come only for the user who is picked.
 * @property {number} [altitude]
 * @property {boolean} [isUndated]
 * @property {string[][]} [data]
 */

/** @type {(user: User) => string} */
export const labelOf = (user) => user.name || user.user;

/** @type {(user: User) => boolean} */
export const isHere = (user) => user.state === "online" || user.state === "located";

/** @type {(user: User) => boolean} */
export const hasPlace = (user) => Number.isFinite(user.lat) && Number.isFinite(user.lon);

/** @type {(user: User) => string} */
export const speedOf = (user) => (Number.isFinite(user.speed) ? `${Math.round(user.speed * 3.6)} km/h` : "");
