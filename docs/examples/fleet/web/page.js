const room = "http://127.0.0.1:6101/rooms/vans";
const depot = [52.3731, 4.8922];
const $ = (id) => document.getElementById(id);

const map = L.map("map").setView(depot, 14);
// For streets: L.tileLayer("https://tiles.example.com/{z}/{x}/{y}.png", { attribution: "…" }).addTo(map);
L.control.scale().addTo(map);
// The token decides what the gateway sends: the whole fleet, or one van.
const token = location.hash.slice(1);
const followed = JSON.parse(atob(token.split(".")[1]?.replaceAll("-", "+").replaceAll("_", "/") ?? "e30")).follow;
const events = new EventSource(`${room}/events?token=${token}`);
onhashchange = () => location.reload();

const zones = L.featureGroup().addTo(map);
const pins = new Map();

events.addEventListener("snapshot", ({ data }) => {
  pins.forEach((pin) => pin.remove());
  pins.clear();
  JSON.parse(data).positions.forEach(draw);
  count();
  drawZones();
});

// The link has expired or been banned, or the gateway is stopping. In the last case the browser comes back by itself.
events.addEventListener("end", ({ data }) => {
  pins.forEach((pin) => pin.remove());
  pins.clear();
  zones.clearLayers();
  if (!["expired", "banned"].includes(JSON.parse(data).code)) return;
  events.close();
  $("state").textContent = "This link has ended";
});

events.addEventListener("location", ({ data }) => {
  draw(JSON.parse(data));
  count();
  follow();
});

events.addEventListener("zone", ({ data }) => {
  const { user, zone, inside } = JSON.parse(data);
  $("log").prepend(element("li", `${user} ${inside ? "reached" : "left"} ${zone}`));
  $("log").children[6]?.remove();
});

events.onerror = () => {
  $("state").textContent = events.readyState === EventSource.CLOSED ? "This link is not valid" : "Connecting";
};
events.onopen = count;

function draw({ user, lat, lon, ended }) {
  if (ended) {
    pins.get(user)?.remove();
    pins.delete(user);
  } else if (pins.has(user)) {
    pins.get(user).setLatLng([lat, lon]);
  } else {
    const pin = L.circleMarker([lat, lon], { radius: 8, color: "#fff", fillColor: "#2563eb", fillOpacity: 1 });
    // An element, since Leaflet would read a string as HTML.
    pin.bindTooltip(element("span", user), { permanent: true, direction: "right", offset: [6, 0], className: "van" });
    pins.set(user, pin.addTo(map));
  }
}

async function drawZones() {
  const circles = followed
    ? (await (await fetch(`${room}/zones?token=${token}`)).json()).zones
    : [{ zone: "depot", lat: depot[0], lon: depot[1], radius: 150 }];
  zones.clearLayers();
  for (const { zone, lat, lon, radius } of circles) {
    L.circle([lat, lon], { radius, color: "#d97706", weight: 2 })
      .bindTooltip(element("span", zone), { permanent: true, direction: "top", offset: [0, -26], className: "zone" })
      .addTo(zones);
  }
  follow();
}

// Keeps a customer's van in view, with where it is going.
function follow() {
  const pin = pins.get(followed);
  if (pin) map.fitBounds(zones.getBounds().extend(pin.getLatLng()), { padding: [80, 80], maxZoom: 16 });
}

function count() {
  $("state").textContent = `${pins.size} on the map`;
}

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}
