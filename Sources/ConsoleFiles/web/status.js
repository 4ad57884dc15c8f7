import { byId, count, element } from "./dom.js";

const REFUSALS_KEPT = 30;
const STATES = {
  ready: ["Live", "good"],
  incomplete: ["Live, roster incomplete", ""],
  loading: ["Loading the roster", ""],
  connecting: ["The broker is away", "bad"],
  stopping: ["Stopping", ""],
  full: ["Too many consoles are open", "bad"],
  lost: ["Reconnecting", "bad"],
};

export function showState(state) {
  const [text, tone] = STATES[state];
  // A screen reader announces every change, even to the same words.
  if (byId("state").textContent !== text) Object.assign(byId("state"), { textContent: text, className: `pill ${tone}` });
}

function showScore(score) {
  byId("score").hidden = !score;
  if (!score) return;
  byId("count-viewers").textContent = count(score.viewers);
  byId("total-likes").textContent = count(score.totals.likes);
  byId("total-reactions").textContent = count(Object.values(score.totals.reactions).reduce((sum, n) => sum + n, 0));
}

export function showStatus(status) {
  showState(status.state);
  byId("count-likes").textContent = count(status.likes);
  byId("count-reactions").textContent = count(status.reactions);
  showScore(status.score);
  const facts = [
    ["Broker", status.broker],
    ...status.brokers.map(({ name, state }) => [`Broker ${name}`, state]),
    ["Signals in", `${count(status.heard)}/s`],
    ["Published", `${count(status.published)}/s`],
    ["Lost so far", count(status.lost)],
    ["Connections", count(status.connections)],
    ["All members", count(status.members)],
  ];
  byId("system").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const gateways = status.gateways.map(({ run, leads, isThis }) => {
    const roles = [isThis && "this gateway", leads && "leader"].filter(Boolean).join(" · ");
    return element("li", {}, element("code", {}, run), element("span", { class: "note" }, roles));
  });
  byId("gateways").replaceChildren(...gateways);
  // Replacing the options would close the list under a user who is choosing.
  if (document.activeElement === byId("room")) return;
  const options = status.rooms.map(({ room, members }) => element("option", { value: room }, `${count(members)} online`));
  byId("rooms").replaceChildren(...options);
}

export function showRefusals(refusals, { replacing = false } = {}) {
  const list = byId("refused");
  if (replacing) list.replaceChildren();
  for (const { topic, reason } of refusals) list.prepend(element("li", {}, element("code", {}, topic), reason));
  while (list.children.length > REFUSALS_KEPT) list.lastChild.remove();
  byId("none-refused").hidden = list.children.length > 0;
  list.hidden = list.children.length === 0;
}
