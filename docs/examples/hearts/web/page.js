const room = "http://127.0.0.1:6101/rooms/stream";
const $ = (id) => document.getElementById(id);

const events = new EventSource(`${room}/events`);
events.addEventListener("like", floatHeart);
events.addEventListener("stats", ({ data }) => showCounts(JSON.parse(data)));
$("like").onclick = () => fetch(`${room}/like`, { method: "POST" });

// The browser reconnects by itself.
events.onopen = () => Object.assign($("state"), { textContent: "Live", className: "live" });
events.onerror = () => Object.assign($("state"), { textContent: "Connecting", className: "" });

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
