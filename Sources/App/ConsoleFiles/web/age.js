const MINUTE = 60000;
const HOUR = 60 * MINUTE;
const DATES = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });

/** The gateway's time when the page's own stopwatch began. A browser's clock may be wrong, so it is never asked. */
let origin = 0;

/** @param {number} time The gateway's time, in milliseconds like all times here. */
export function setClock(time) {
  origin = time - performance.now();
}

export const now = () => origin + performance.now();

/** @type {(time: number) => number} */
const ageOf = (time) => Math.max(0, now() - time);

/**
 * @param {number | undefined} time
 * @returns {"fresh" | "stale" | "old"}
 */
export function freshness(time) {
  const age = time === undefined ? 0 : ageOf(time);
  if (age < 5 * MINUTE) return "fresh";
  return age < HOUR ? "stale" : "old";
}

/**
 * @param {number} time
 * @returns {string} Such as "3 min ago".
 */
export function ago(time) {
  const age = ageOf(time);
  if (age < 5000) return "just now";
  if (age < MINUTE) return `${Math.floor(age / 1000)} s ago`;
  if (age < HOUR) return `${Math.floor(age / MINUTE)} min ago`;
  if (age < 48 * HOUR) return `${Math.floor(age / HOUR)} h ago`;
  return `${Math.floor(age / (24 * HOUR))} days ago`;
}

/** @type {(time: number) => string} */
export const dateOf = (time) => DATES.format(time);

/** @type {(time: number) => string} */
export const clockOf = (time) => CLOCK.format(time);

/**
 * @param {number} seconds
 * @returns {string} Such as "1 h 5 min".
 */
export function lengthOf(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

/**
 * When a ban or a room ends. The year is given only if it is not this one.
 * @type {(time: string) => string}
 */
export function endOf(time) {
  const date = new Date(time);
  if (date.getFullYear() === new Date(now()).getFullYear()) return dateOf(date);
  return date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
