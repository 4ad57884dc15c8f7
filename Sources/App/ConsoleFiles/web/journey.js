/** Metres. The recorder counts no fix that is less accurate, unless most are. */
const WORST_ACCURACY = 200;
/** Milliseconds. A longer wait between two fixes is a silence, in which the way is not known. */
const LONGEST_WAIT = 5 * 60000;

/**
 * @typedef {{time: number, lat: number, lon: number, speed?: number}} Fix
 * @typedef {{from: number, to: number, seconds: number, lat: number, lon: number}} Stop
 */

/** The same meridian, written so that a line to it does not go round the world. */
const beside = (lon, other) => lon + 360 * Math.round((other - lon) / 360);

async function fetchPage(query, signal) {
  const text = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const answer = await fetch(`track?${text}`, { signal }).catch(() => undefined);
  if (!answer) throw new Error("the gateway did not answer");
  const page = await answer.json().catch(() => ({}));
  if (!page.points) throw new Error(page.error ?? `the gateway answered with status ${answer.status}`);
  return page;
}

/** One user's day, as the recorder tells it. */
export class Journey {
  /** Reads every page. The message of what it throws is the cause. */
  static async fetch({ room, user, from, to }, signal) {
    const query = { room, user, from: new Date(from).toISOString(), to: new Date(to).toISOString() };
    let page = await fetchPage(query, signal);
    let { points } = page;
    while (page.next) {
      page = await fetchPage({ ...query, after: points.at(-1).time }, signal);
      points = points.concat(page.points);
    }
    return new Journey({ ...page, points });
  }

  constructor({ points, distance, stops }) {
    const plausible = points.filter(({ spike }) => !spike);
    const accurate = plausible.filter(({ accuracy }) => !(accuracy > WORST_ACCURACY));
    /** @type {Fix[]} */
    this.fixes = [];
    for (const { time, lat, lon, speed } of accurate.length * 2 < plausible.length ? plausible : accurate) {
      this.fixes.push({ time: Date.parse(time), lat, lon: beside(lon, this.fixes.at(-1)?.lon ?? lon), speed });
    }
    this.start = this.fixes[0]?.time;
    this.end = this.fixes.at(-1)?.time;
    this.distance = distance;
    /** @type {Stop[]} */
    this.stops = stops.map((stop) => {
      const from = Date.parse(stop.from);
      return { ...stop, from, to: Date.parse(stop.to), lon: beside(stop.lon, this.fixes[this.indexAt(from)]?.lon ?? stop.lon) };
    });
  }

  /** That of the last fix at or before this time. */
  indexAt(time) {
    let low = 0;
    let high = this.fixes.length - 1;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.fixes[middle].time <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  isSilentAfter(index) {
    return this.fixes[index + 1]?.time - this.fixes[index].time > LONGEST_WAIT;
  }

  /** @returns {{time: number, lat: number, lon: number, index: number, stop?: Stop, isSilent: boolean, speed?: number}} */
  momentAt(time) {
    const index = this.indexAt(time);
    const fix = this.fixes[index];
    const next = this.fixes[index + 1] ?? fix;
    const wait = next.time - fix.time;
    const share = wait && Math.max(0, time - fix.time) / wait;
    return {
      time,
      index,
      lat: fix.lat + (next.lat - fix.lat) * share,
      lon: fix.lon + (next.lon - fix.lon) * share,
      stop: this.stops.find(({ from, to }) => from <= time && time <= to),
      isSilent: share > 0 && this.isSilentAfter(index),
      speed: fix.speed ?? (wait ? (L.latLng(fix).distanceTo(next) * 1000) / wait : undefined),
    };
  }
}
