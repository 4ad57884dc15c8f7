const room = "http://127.0.0.1:6101/rooms/vans";
const depot = [52.3731, 4.8922];
const $ = (id) => document.getElementById(id);

const map = L.map("map").setView(depot, 14);
// For streets: L.tileLayer("https://tiles.example.com/{z}/{x}/{y}.png", { attribution: "…" }).addTo(map);
L.control.scale().addTo(map);
L.circle(depot, { radius: 150, color: "#d97706", weight: 2 })
  .bindTooltip("Depot", { permanent: true, direction: "top", offset: [0, -26] })
  .addTo(map);

// The token decides what the gateway sends: the whole fleet, or one van.
const events = new EventSource(`${room}/events?token=${location.hash.slice(1)}`);
onhashchange = () => location.reload();

const pins = new Map();

events.addEventListener("snapshot", ({ data }) => {
  pins.forEach((pin) => pin.remove());
  pins.clear();
  JSON.parse(data).positions.forEach(draw);
  count();
});

events.addEventListener("location", ({ data }) => {
  draw(JSON.parse(data));
  count();
});

events.addEventListener("zone", ({ data }) => {
  const { user, zone, inside } = JSON.parse(data);
  $("log").prepend(element("li", `${user} ${inside ? "reached" : "left"} the ${zone}`));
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

function count() {
  $("state").textContent = `${pins.size} on the map`;
}

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}
