import { clockOf, lengthOf } from "./age.js";
import { byId, element, fill } from "./dom.js";
import { speedOf } from "./user.js";

const MINUTE = 60000;
/** How many speeds the graph has, which is also the width of its view box. */
const SAMPLES = 400;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720];
const PIXELS_FOR_A_TICK = 64;

function describe(moment) {
  if (moment.stop) return `Stopped for ${lengthOf(moment.stop.seconds)}`;
  return moment.isSilent ? "No signal" : speedOf(moment);
}

/** The slider of a journey's time, over a graph of its speed and stops, and the list of those stops. */
export class Timeline {
  #slider = byId("track-time");
  #journey;
  #time;
  #onMove;

  /** @param {(moment: object, isAsked: boolean) => void} onMove */
  constructor(onMove) {
    this.#onMove = onMove;
    this.#slider.oninput = () => this.seek(this.#journey.start + Number(this.#slider.value));
    this.#slider.onkeydown = (event) => this.#keyPressed(event);
    byId("track-stops").onclick = ({ target }) => {
      const button = target.closest("button");
      if (button) this.seek(this.#journey.stops[button.value].from);
    };
    new ResizeObserver(() => this.#journey && this.#drawTicks()).observe(this.#slider);
  }

  /** A newer copy of the same journey keeps the slider's time, unless that was the end. */
  show(journey) {
    const kept = this.#journey && this.#time < this.#journey.end ? this.#time : Infinity;
    this.#journey = journey;
    if (!journey) return byId("track-stops").replaceChildren();
    this.#slider.max = journey.end - journey.start;
    this.#drawSpeeds();
    this.#drawStops();
    this.#drawTicks();
    this.seek(kept, { isAsked: false });
  }

  seek(time, { isAsked = true } = {}) {
    const { start, end, stops } = this.#journey;
    this.#time = Math.max(start, Math.min(time, end));
    const moment = this.#journey.momentAt(this.#time);
    this.#slider.value = this.#time - start;
    this.#slider.setAttribute("aria-valuetext", [clockOf(this.#time), describe(moment)].filter(Boolean).join(", "));
    byId("timeline").style.setProperty("--at", this.#share(this.#time));
    byId("track-clock").textContent = clockOf(this.#time);
    byId("track-doing").textContent = describe(moment);
    const list = byId("track-stops");
    list.querySelectorAll("button").forEach((button, index) => {
      button.ariaCurrent = stops[index] === moment.stop ? "true" : null;
      if (isAsked && button.ariaCurrent) {
        const left = button.offsetLeft;
        list.scrollLeft = Math.min(left - 16, Math.max(list.scrollLeft, left + button.offsetWidth + 16 - list.clientWidth));
      }
    });
    this.#onMove(moment, isAsked);
  }

  /** The slider counts milliseconds, which are too small a step for a key. */
  #keyPressed(event) {
    const steps = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 15, PageDown: -15 }[event.key];
    if (!steps || event.altKey) return;
    event.preventDefault();
    this.seek(this.#time + steps * Math.min(MINUTE, Math.ceil(this.#slider.max / 30)));
  }

  #share(time) {
    const { start, end } = this.#journey;
    return `${end > start ? (100 * (time - start)) / (end - start) : 100}%`;
  }

  #drawSpeeds() {
    const { start, end } = this.#journey;
    const speeds = Array.from({ length: SAMPLES + 1 }, (_, index) => {
      const { stop, isSilent, speed } = this.#journey.momentAt(start + ((end - start) * index) / SAMPLES);
      return stop || isSilent ? 0 : speed ?? 0;
    });
    const fastest = Math.max(1, ...speeds);
    const corners = speeds.map((speed, index) => `${index},${(100 - (80 * speed) / fastest).toFixed(1)}`);
    byId("track-speeds").setAttribute("points", `0,100 ${corners.join(" ")} ${SAMPLES},100`);
  }

  #drawStops() {
    const { stops } = this.#journey;
    fill(byId("track-bands"), stops.map(({ from, to }) => {
      const band = element("i");
      Object.assign(band.style, { left: this.#share(from), right: `calc(100% - ${this.#share(to)})` });
      return band;
    }));
    // A button is kept while its stop grows, or it would lose the focus.
    const list = byId("track-stops");
    while (list.children.length > stops.length) list.lastChild.remove();
    stops.forEach(({ from, to, seconds }, index) => {
      const button = list.children[index] ?? list.appendChild(element("button", { type: "button", value: index }));
      button.title = button.ariaLabel = `Stop ${index + 1}: ${lengthOf(seconds)}, from ${clockOf(from)} to ${clockOf(to)}`;
      fill(button, [element("b", { class: "stop-number" }, String(index + 1)), element("time", {}, clockOf(from)), lengthOf(seconds)]);
    });
  }

  #drawTicks() {
    const { start, end } = this.#journey;
    const most = this.#slider.clientWidth / PIXELS_FOR_A_TICK;
    const minutes = TICK_MINUTES.find((step) => (end - start) / (step * MINUTE) <= most) ?? TICK_MINUTES.at(-1);
    const ticks = [];
    for (let minute = 0; minute < 24 * 60; minute += minutes) {
      const time = new Date(start).setHours(0, minute, 0, 0);
      if (time < start || time > end) continue;
      const tick = element("span", {}, clockOf(time));
      // Each is shifted by its own share, so that those at the ends stay inside.
      Object.assign(tick.style, { left: this.#share(time), translate: `-${this.#share(time)}` });
      ticks.push(tick);
    }
    fill(byId("track-ticks"), ticks);
  }
}
