import { ago } from "./age.js";
import { byId, count, element, fill } from "./dom.js";

/**
 * @typedef {{at: number, topic?: string, reason?: string}} Refusal One who only watches is told only when it was.
 * @typedef {{name: string, counts: Object<string, number>, refusal?: Refusal, broker?: string, state?: string, isUp?: boolean,
 *   delay?: number, isStopped?: boolean}} Source A receiver has a `delay`: the seconds that its oldest event has waited.
 */

/** @type {(refusal: Refusal) => HTMLElement} */
function lastRefusal({ at, topic, reason }) {
  const when = element("span", { class: "note" }, `Last refusal ${ago(at)}`);
  return element("p", { class: "refusal" }, when, topic ? element("code", {}, topic) : "", reason || "");
}

/** @type {(seconds: number) => string} */
function span(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** @type {(receiver: Source) => HTMLElement} */
function progress({ delay = 0, isStopped }) {
  if (isStopped) return element("span", { class: "pill bad" }, "Stopped");
  if (delay < 2) return element("span", { class: "pill good" }, "Up to date");
  return element("span", { class: "pill bad" }, `${span(delay)} behind`);
}

/**
 * @param {Source} source
 * @param {string} kind
 * @param {boolean} leads Only the leader runs inputs, posts, and connects to other brokers.
 * @returns {HTMLElement}
 */
function row(source, kind, leads) {
  const title = element("h3", {}, element("span", { class: "clip" }, source.name), element("span", { class: "note" }, kind));
  if (!leads) return element("li", {}, title);
  if (source.isUp !== undefined) {
    title.append(element("span", { class: `pill ${source.isUp ? "good" : "bad"}` }, source.isUp ? "Connected" : "Away"));
  }
  if (source.delay !== undefined) title.append(progress(source));
  const counts = Object.entries(source.counts).map(([name, number]) => {
    const isBad = number > 0 && ["refused", "unsent", "overflowed", "abandoned", "rejected"].includes(name);
    return element("div", isBad ? { class: "bad" } : {}, element("dt", {}, name), element("dd", {}, count(number)));
  });
  const state = source.state ? element("p", { class: "address" }, source.state) : "";
  const refusal = source.refusal ? lastRefusal(source.refusal) : "";
  return element("li", {}, title, state, element("dl", { class: "tally" }, ...counts), refusal);
}

/** @param {{inputs: Source[], brokers: Source[], receivers: Source[], leads: boolean}} status */
export function showSources({ inputs, brokers, receivers, leads }) {
  byId("sources-card").hidden = inputs.length + brokers.length + receivers.length === 0;
  byId("not-leading").hidden = leads;
  fill(byId("sources"), [
    ...inputs.map((input) => row(input, input.broker ? `input on ${input.broker}` : "input", leads)),
    ...brokers.map((broker) => row(broker, "broker", leads)),
    ...receivers.map((receiver) => row(receiver, "queue", leads)),
  ]);
}

/** @param {(Refusal & {count: number, topics: number, hasMoreTopics: boolean})[]} refusals Newest first. */
export function showRefusals(refusals) {
  const rows = refusals.map(({ topic, reason, at, count: times, topics, hasMoreTopics }) => {
    const notes = [
      times > 1 && `${count(times)} times`,
      topics > 1 && `on ${count(topics)}${hasMoreTopics ? " or more" : ""} topics`,
      ago(at),
    ];
    const note = element("span", { class: "note" }, notes.filter(Boolean).join(" · "));
    return element("li", { class: "refusal" }, element("code", {}, topic), reason, note);
  });
  fill(byId("refused"), rows);
  byId("none-refused").hidden = rows.length > 0;
  byId("refused").hidden = rows.length === 0;
}
