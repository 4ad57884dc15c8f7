import { Composer } from "./composer.js";
import { byId } from "./dom.js";
import { Feed } from "./feed.js";
import { Link } from "./link.js";
import { PinMap } from "./map.js";
import { Moderation } from "./moderation.js";
import { Roster } from "./roster.js";
import { Sky } from "./sky.js";
import { showRefusals, showState, showStatus } from "./status.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const applyTheme = () => {
  document.documentElement.dataset.theme = localStorage.theme ?? (systemIsDark.matches ? "dark" : "light");
};
applyTheme();

const link = new Link((message) => handlers[message.type](message), showState);
const composer = new Composer(link);
const moderation = new Moderation(link, (reason) => composer.complain(reason));
const map = new PinMap((place) => composer.pick(place));
const [sky, roster, feed] = [new Sky(byId("sky")), new Roster(), new Feed()];

let firstTiles;

const handlers = {
  room(message) {
    // The page's content security policy admits only the tiles that were set when it was loaded.
    const tiles = message.tiles?.url ?? "";
    if ((firstTiles ??= tiles) !== tiles) return location.reload();
    byId("version").textContent = `Gangway ${message.version}`;
    composer.aimAt(message);
    roster.reset(message.members);
    map.reset(message.positions, message.tiles);
    showRefusals(message.refusals, { replacing: true });
  },
  changes({ members, positions, emoji, signals, total }) {
    if (members.length) roster.update(members);
    if (positions.length) map.update(positions);
    emoji.forEach((text) => sky.launch(text));
    feed.add(signals, total);
  },
  status(status) {
    showStatus(status);
    moderation.show(status.sanctions);
  },
  refusals: ({ refusals }) => showRefusals(refusals),
  problem: ({ reason }) => composer.complain(reason),
};

function enterRoom() {
  byId("room").value = location.hash.slice(1);
  if (!byId("room").checkValidity()) byId("room").value = "lobby";
  document.title = `${byId("room").value} · Gangway`;
  feed.reset();
  link.watch(byId("room").value);
}

byId("room-form").onsubmit = byId("room").onchange = (event) => {
  event.preventDefault();
  if (byId("room").reportValidity()) location.hash = byId("room").value;
};
systemIsDark.onchange = () => {
  applyTheme();
  map.recolour();
};
byId("theme").onclick = () => {
  localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  systemIsDark.onchange();
};
addEventListener("hashchange", enterRoom);
enterRoom();
