const $ = (id) => document.getElementById(id);
const room = `http://127.0.0.1:6101/rooms/${new URLSearchParams(location.search).get("room")}`;
const FAREWELLS = { ended: "The stream has ended", banned: "You are banned" };

fetch(`/token${location.search}`).then((answer) => answer.text()).then(watch);

function watch(token) {
  const events = new EventSource(`${room}/events?token=${token}`);
  events.addEventListener("like", floatHeart);
  events.addEventListener("stats", ({ data }) => showCounts(JSON.parse(data)));
  events.addEventListener("notice", ({ data }) => ($("notice").textContent = JSON.parse(data).text));
  events.addEventListener("end", ({ data }) => {
    const farewell = FAREWELLS[JSON.parse(data).code];
    if (!farewell) return;
    events.close();
    showState(farewell);
  });
  events.onopen = () => showState("Live");
  // The browser reconnects by itself, unless it was refused.
  events.onerror = () => showState(events.readyState === EventSource.CLOSED ? "This stream is not on" : "Connecting");
  $("like").onclick = () => fetch(`${room}/like?token=${token}`, { method: "POST" });
  onpagehide = () => events.close();
}

function showState(text) {
  Object.assign($("state"), { textContent: text, className: text === "Live" ? "live" : "" });
  $("like").disabled = text !== "Live";
}

function showCounts({ viewers, totals }) {
  $("viewers").textContent = viewers.toLocaleString();
  $("likes").textContent = totals.likes.toLocaleString();
}

function floatHeart() {
  // A hidden tab runs no animations, so its hearts would pile up.
  if (document.hidden) return;
  const heart = Object.assign(document.createElement("span"), { textContent: "♥", onanimationend: () => heart.remove() });
  heart.style.setProperty("--drift", `${20 - Math.random() * 180}px`);
  $("sky").append(heart);
}
