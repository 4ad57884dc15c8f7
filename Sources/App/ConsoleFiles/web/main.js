import { setClock } from "./age.js";
import { Alerts } from "./alerts.js";
import { showCard } from "./card.js";
import { Composer } from "./composer.js";
import { byId } from "./dom.js";
import { Feed } from "./feed.js";
import { ZoneFilter } from "./filter.js";
import { Link } from "./link.js";
import { PinMap } from "./map.js";
import { Moderation } from "./moderation.js";
import { showRooms } from "./rooms.js";
import { Roster } from "./roster.js";
import { Sky } from "./sky.js";
import { showRefusals, showSources } from "./sources.js";
import { showState, showStatus } from "./status.js";
import { Track } from "./track.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const applyTheme = () => {
  document.documentElement.dataset.theme = localStorage.theme ?? (systemIsDark.matches ? "dark" : "light");
};
applyTheme();

const link = new Link((message) => handlers[message.type](message), showState);
const composer = new Composer(link);
const moderation = new Moderation(link, (reason) => composer.complain(reason));
const map = new PinMap({ onPick: pick, onPlace: (place) => composer.pick(place), onSeek: (time) => track.seek(time) });
const track = new Track(map);
const roster = new Roster({
  onPick: pick,
  onFind: (find) => link.send({ find }),
  onShowZone: showZone,
  onChooseZone: (zone) => zoneFilter.choose(zone),
});
const alerts = new Alerts({ userOf: (id) => roster.get(id), onPick: pick });
const zoneFilter = new ZoneFilter((zone) => {
  roster.keepTo(zone);
  alerts.keepTo(zone);
  showZone(zone);
});
const [sky, feed] = [new Sky(byId("sky")), new Feed()];

let firstTiles;
let room;
/** True while the address names no room and none has been found with anyone in it. */
let isChoosingRoom;
let picked;
let trackSeconds = 0;
let refusals = [];

const handlers = {
  room(message) {
    // The page's content security policy admits only the tiles that were set when it was loaded.
    const tiles = message.tiles?.url ?? "";
    if ((firstTiles ??= tiles) !== tiles) return location.reload();
    byId("version").textContent = `Gangway ${message.version}`;
    document.body.classList.toggle("watching", message.isWatching);
    byId("watching").hidden = !message.isWatching;
    composer.aimAt(message);
    trackSeconds = message.trackSeconds;
    roster.offersTracks = trackSeconds > 0;
    roster.reset();
    alerts.reset();
    map.reset(message.tiles);
    if (picked) link.send({ pick: picked });
  },
  users({ users, bounds }) {
    roster.update(users, bounds);
    map.update(users);
    const user = users.find(({ user, state }) => user === picked && state);
    if (user) map.mark(user);
  },
  picked({ user }) {
    if (user.user !== picked) return;
    showCard(user);
    map.mark(user);
  },
  signals({ emoji, signals, total }) {
    emoji.forEach((text) => sky.launch(text));
    feed.add(signals, total);
  },
  status(status) {
    if (isChoosingRoom && movesToBusiestRoom(status)) return;
    setClock(status.now);
    track.keepFor(trackSeconds);
    showStatus(status);
    showRooms(status, room);
    showSources(status);
    showRefusals(refusals);
    moderation.show(status.sanctions);
    roster.tick(status);
    alerts.draw();
    map.tick();
    const hasPlaces = status.positions > 0 || !map.isEmpty;
    composer.suit({ isFleet: hasPlaces && !document.body.classList.contains("cheering") });
  },
  found: (results) => roster.found(results),
  zones(message) {
    map.showZones(message);
    const names = map.zoneNames;
    zoneFilter.offer(names);
    roster.knowZones(names, { isPartial: Boolean(message.shapes?.isPartial) });
    alerts.expectSome(names.length > 0);
  },
  alerts: (message) => alerts.show(message.alerts),
  refusals: (message) => showRefusals((refusals = message.refusals)),
  problem: ({ reason }) => composer.complain(reason),
};

/** Shows one user on the map, or nobody. */
function pick(id) {
  picked = id;
  const user = id && (roster.get(id) ?? { user: id });
  if (!id && document.activeElement.closest("#card, #track")) byId("roster").focus();
  showCard(user);
  roster.mark(id);
  alerts.mark(id);
  track.pick(room, id);
  map.markZone(zoneFilter.zone);
  map.mark(user, { afresh: true });
  link.send({ pick: id ?? null });
  writeAddress();
}

/** Shows one zone on the map, or none. */
function showZone(zone) {
  if (zone !== undefined && picked) pick(undefined);
  map.markZone(zone);
  if (zone !== undefined) map.frameZone();
}

function writeAddress() {
  if (!isChoosingRoom) history.replaceState(null, "", picked ? `#${room}/${encodeURIComponent(picked)}` : `#${room}`);
  byId("watching").hash = location.hash;
}

function movesToBusiestRoom({ rooms, knowsAllRooms }) {
  if (!knowsAllRooms || !rooms.length) return false;
  isChoosingRoom = rooms[0].size === 0;
  const stays = rooms.some((other) => other.room === room && other.size === rooms[0].size);
  if (stays) writeAddress();
  else enter(rooms[0].room);
  return !stays;
}

function enter(name, user) {
  room = byId("room").value = name;
  document.title = `${room} · Gangway`;
  document.body.classList.remove("cheering");
  composer.reset();
  zoneFilter.choose(undefined);
  alerts.reset();
  feed.reset();
  roster.reset();
  map.showAll();
  link.watch(room);
  pick(user);
}

/** The address is `#room` or `#room/user`. */
function followAddress() {
  const [, name, user] = location.hash.match(/^#([A-Za-z0-9][\w-]{0,63})(?:\/(.*))?$/) ?? [];
  isChoosingRoom = !name;
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const id = new URLSearchParams(`id=${(user ?? "").replace(/[+&]/g, encodeURIComponent)}`).get("id");
  enter(name ?? "lobby", id || undefined);
}

function fillWindow(isFilled) {
  document.body.classList.toggle("filled", isFilled);
  byId("fill").setAttribute("aria-pressed", isFilled);
}

byId("fill").onclick = () => fillWindow(!document.body.classList.contains("filled"));
byId("card-close").onclick = () => pick(undefined);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    if (picked) pick(undefined);
    else if (zoneFilter.zone !== undefined) zoneFilter.choose(undefined);
    else fillWindow(false);
  } else if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("filter").select();
  }
}, true);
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
addEventListener("hashchange", followAddress);
followAddress();
