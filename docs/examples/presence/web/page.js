const room = "http://127.0.0.1:6101/rooms/office";
const $ = (id) => document.getElementById(id);

// With a token, this page's user is online too. Without one it only watches.
const token = location.hash.slice(1);
onhashchange = () => location.reload();
const events = new EventSource(`${room}/events${token && `?present&token=${token}`}`);

// A browser keeps a page that was left, for the Back button, and its stream would stay open.
onpagehide = () => events.close();
onpageshow = ({ persisted }) => persisted && location.reload();

/** The card of each user who is online. */
const cards = new Map();

events.addEventListener("snapshot", ({ data }) => {
  cards.clear();
  $("members").replaceChildren();
  JSON.parse(data).members.forEach(show);
  count();
});

events.addEventListener("presence", ({ data }) => {
  const member = JSON.parse(data);
  if (member.online !== cards.has(member.user)) log(member);
  show(member);
  count();
});

events.onerror = () => {
  $("state").textContent = events.readyState === EventSource.CLOSED ? "This link is not valid" : "Connecting";
};
events.onopen = count;

function show({ user, name, online }) {
  cards.get(user)?.remove();
  cards.delete(user);
  if (!online) return;
  const card = document.createElement("li");
  card.textContent = name ?? user;
  cards.set(user, card);
  $("members").append(card);
}

function count() {
  $("state").textContent = `${cards.size} online`;
}

function log({ user, name, online }) {
  const line = document.createElement("li");
  line.textContent = online ? `${name ?? user} arrived` : `${cards.get(user).textContent} left`;
  line.dataset.time = new Date().toLocaleTimeString();
  $("log").prepend(line);
  $("log").children[20]?.remove();
}
