export const byId = (id) => document.getElementById(id);

/** Children that are strings become text nodes. Nothing in the console ever parses a user's text as HTML. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const count = (number) => Math.round(number).toLocaleString("en");

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

export const doors = new Map([["pusher", "Pusher"], ["socketio", "Socket.IO"], ["videosdk", "VideoSDK"], ["http", "HTTP"]]);

/** Whatever did not come through a door came by MQTT, perhaps through an input. */
export const doorOf = (via) => (doors.has(via) ? via : "mqtt");

export const doorBadge = (via) =>
  element("span", { class: "door clip", "data-door": doorOf(via) }, doors.get(via) ?? via?.slice(0, 16) ?? "MQTT");

/** Replaces only the children that differ, so that text which is being selected or read aloud stays. */
export function fill(parent, children) {
  const nodes = children.map((child) => (typeof child === "string" ? new Text(child) : child));
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
}

/** Makes these the children, and leaves alone those that are in place, so that a scroll or an open menu stays. */
export function arrange(parent, nodes) {
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}
