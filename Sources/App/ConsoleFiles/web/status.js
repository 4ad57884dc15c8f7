import { byId, count, element, fill } from "./dom.js";

const STATES = {
  ready: ["Live", "good"],
  incomplete: ["Live, roster incomplete", ""],
  loading: ["Loading the roster", ""],
  connecting: ["The broker is away", "bad"],
  misplaced: ["Not serving: see its log", "bad"],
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

function showSystem(system) {
  const facts = [
    ["Broker", system.broker],
    ["Signals in", `${count(system.heard)}/s`],
    ["Published", `${count(system.published)}/s`],
    ["Lost so far", count(system.lost)],
    ["Connections", count(system.connections)],
    ["All members", count(system.members)],
  ];
  fill(byId("system"), facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const gateways = system.gateways.map(({ run, leads, isThis }) => {
    const roles = [isThis && "this gateway", leads && "leader"].filter(Boolean).join(" · ");
    return element("li", {}, element("code", {}, run), element("span", { class: "note" }, roles));
  });
  fill(byId("gateways"), gateways);
}

export function showStatus(status) {
  showState(status.state);
  byId("count-members").textContent = count(status.members);
  byId("count-pins").textContent = count(status.positions);
  byId("count-likes").textContent = count(status.likes);
  byId("count-reactions").textContent = count(status.reactions);
  // A fleet has no use for these, so they come with the room's first like or reaction.
  const totals = status.score?.totals;
  const hasTotals = totals && (totals.likes > 0 || Object.keys(totals.reactions).length > 0);
  if (status.likes || status.reactions || hasTotals) document.body.classList.add("cheering");
  showScore(status.score);
  if (status.system) showSystem(status.system);
  // Replacing the options would close the list under a user who is choosing.
  if (document.activeElement === byId("room")) return;
  const options = status.rooms.map(({ room, size }) => element("option", { value: room }, `${count(size)} here`));
  byId("rooms").replaceChildren(...options);
}
