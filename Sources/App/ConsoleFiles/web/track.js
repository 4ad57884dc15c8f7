import { lengthOf, now } from "./age.js";
import { byId, count, fill } from "./dom.js";
import { Journey } from "./journey.js";
import { Timeline } from "./timeline.js";

/** Milliseconds. Someone who walks the list with the arrow keys does not ask the recorder about everyone on the way. */
const SETTLING = 150;
const REFRESH = 10000;
const PATIENCE = 60000;
const DAYS = new Intl.DateTimeFormat("en-GB", { weekday: "long", day: "numeric", month: "long" });

/** The viewer's local day, as a date field writes it. */
function dayOf(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 10);
}

/** By the calendar, since a day on which the clocks change does not have 24 hours. */
function startOf(day, daysLater = 0) {
  const [year, month, date] = day.split("-").map(Number);
  return new Date(year, month - 1, date + daysLater).getTime();
}

const distanceOf = (metres) =>
  metres < 1000 ? `${count(metres)} m` : `${(metres / 1000).toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 })} km`;

/** The panel of the picked user's track. The chosen day outlasts the pick, so that two vans can be compared. */
export class Track {
  #map;
  #timeline;
  #field = byId("track-day");
  #room;
  #user;
  /** How long the room keeps its tracks, in seconds. */
  #kept = 0;
  #day;
  #isShown = false;
  #waiting;
  #request;

  /** @param {import("./map.js").PinMap} map */
  constructor(map) {
    this.#map = map;
    this.#timeline = new Timeline((moment, isAsked) => map.seekTrail(moment, { isAsked }));
    // A date is out of range while its year is half typed.
    this.#field.onchange = () => this.#field.validity.valid && this.#choose(this.#field.value);
    this.#field.onblur = () => (this.#field.value = this.#day);
    byId("track-earlier").onclick = () => this.#choose(dayOf(startOf(this.#day, -1)));
    byId("track-later").onclick = () => this.#choose(dayOf(startOf(this.#day, 1)));
  }

  /** Call it once the gateway's clock is known. */
  keepFor(seconds) {
    if (seconds === this.#kept) return;
    this.#kept = seconds;
    this.#restart();
  }

  pick(room, user) {
    if (room === this.#room && user === this.#user) return;
    if (room !== this.#room) this.#kept = 0;
    if (!user) this.#day = undefined;
    this.#room = room;
    this.#user = user;
    this.#restart();
  }

  seek(time) {
    this.#timeline.seek(time);
  }

  #choose(day) {
    if (day < this.#field.min || day > this.#field.max) return;
    this.#day = day;
    this.#restart();
  }

  #restart() {
    clearTimeout(this.#waiting);
    this.#request?.abort();
    this.#clear("Loading…");
    byId("track").hidden = !this.#user || !this.#kept;
    if (byId("track").hidden) return;
    this.#day ??= dayOf(now());
    if (this.#field.value !== this.#day) this.#field.value = this.#day;
    this.#offerDays();
    this.#waiting = setTimeout(() => this.#load(), SETTLING);
  }

  #offerDays() {
    const limits = { min: dayOf(Math.max(0, now() - this.#kept * 1000)), max: dayOf(now()) };
    // Setting a limit again would interrupt someone who is typing.
    for (const [name, day] of Object.entries(limits)) if (this.#field[name] !== day) this.#field[name] = day;
    byId("track-earlier").ariaDisabled = this.#day <= limits.min;
    byId("track-later").ariaDisabled = this.#day >= limits.max;
  }

  async #load() {
    const { signal } = (this.#request = new AbortController());
    const span = { room: this.#room, user: this.#user, from: startOf(this.#day), to: startOf(this.#day, 1) - 1 };
    const isToday = this.#day === dayOf(now());
    const answer = await Journey.fetch(span, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)])).catch((error) => error);
    if (signal.aborted) return;
    this.#offerDays();
    const hasFailed = answer instanceof Error;
    if (hasFailed) this.#complain(answer.message);
    else if (answer.fixes.length) this.#show(answer, isToday);
    else this.#clear(`Nothing was recorded for this user on ${DAYS.format(span.from)}.`);
    // The whole day is read again, since a late fix may change any of it. So a long track waits longer.
    if (hasFailed || isToday) this.#waiting = setTimeout(() => this.#load(), REFRESH + (answer.fixes?.length ?? 0) * 2);
  }

  #show(journey, isToday) {
    const stopped = journey.stops.reduce((sum, { seconds }) => sum + seconds, 0);
    byId("track-distance").textContent = distanceOf(journey.distance);
    byId("track-moving").textContent = lengthOf(Math.max(0, (journey.end - journey.start) / 1000 - stopped));
    byId("track-count").textContent = count(journey.stops.length);
    byId("track-count-name").textContent = journey.stops.length === 1 ? "stop" : "stops";
    this.#say("", "shown");
    this.#map.showTrail(journey, { afresh: !this.#isShown, isToday });
    this.#timeline.show(journey);
    this.#isShown = true;
  }

  #complain(cause) {
    this.#clear("");
    this.#say(`The track could not be read: ${cause.replace(/\.$/, "")}.`, "failed");
  }

  #clear(note) {
    this.#isShown = false;
    this.#timeline.show(undefined);
    this.#map.showTrail(undefined);
    this.#say(note, "empty");
  }

  #say(note, state) {
    byId("track").dataset.state = state;
    fill(byId("track-note"), [note].filter(Boolean));
  }
}
