const room = "http://127.0.0.1:6101/rooms/stream";
const $ = (id) => document.getElementById(id);

// The token that makes this browser one guest, on every visit and on every gateway.
let guest = localStorage.getItem(room);
let events = listen();
$("like").onclick = () => fetch(`${room}/like?token=${guest}`, { method: "POST" });

function listen() {
  const stream = new EventSource(guest ? `${room}/events?token=${guest}` : `${room}/events`);
  stream.addEventListener("like", floatHeart);
  stream.addEventListener("stats", ({ data }) => showCounts(JSON.parse(data)));
  stream.addEventListener("snapshot", ({ data }) => guest || becomeGuest(JSON.parse(data).guest));
  stream.addEventListener("end", ({ data }) => JSON.parse(data).code === "banned" && stop());
  // The browser reconnects by itself, unless it was refused.
  stream.onopen = () => showState(guest ? "Live" : "Connecting");
  stream.onerror = () => (stream.readyState === EventSource.CLOSED ? stop() : showState("Connecting"));
  return stream;
}

function becomeGuest(token) {
  guest = token;
  localStorage.setItem(room, token);
  // The first stream has no token in its URL, so it would reconnect as someone else.
  events.close();
  events = listen();
}

function stop() {
  events.close();
  showState("You cannot join this room");
}

function showState(text) {
  Object.assign($("state"), { textContent: text, className: text === "Live" ? "live" : "" });
  $("like").disabled = text !== "Live";
}

// A browser keeps a page that was left, for the Back button, and its stream would stay open.
onpagehide = () => events.close();
onpageshow = ({ persisted }) => persisted && location.reload();

function showCounts({ viewers, totals }) {
  $("viewers").textContent = viewers.toLocaleString();
  $("likes").textContent = totals.likes.toLocaleString();
}

function floatHeart() {
  // A hidden tab runs no animations, so its hearts would pile up.
  if (document.hidden) return;
  const heart = document.createElement("span");
  heart.textContent = "♥";
  heart.style.color = `hsl(${320 + Math.random() * 70} 100% 75%)`;
  heart.style.setProperty("--drift", `${20 - Math.random() * 180}px`);
  heart.onanimationend = () => heart.remove();
  $("sky").append(heart);
}
