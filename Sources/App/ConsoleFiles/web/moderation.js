import { byId, element } from "./dom.js";

/** Mutes and bans users, and lists those who are. */
export class Moderation {
  #link;
  #complain;
  #shown;

  constructor(link, complain) {
    this.#link = link;
    this.#complain = complain;
    byId("sanction-form").onsubmit = (event) => {
      event.preventDefault();
      const seconds = Number(byId("sanction-time").value) || undefined;
      this.#send(byId("sanctioned").value, event.submitter.value, byId("sanction-global").checked, seconds);
    };
  }

  show(sanctions) {
    // Replacing a button would take the focus from it.
    const text = JSON.stringify(sanctions);
    if (text === this.#shown) return;
    this.#shown = text;
    byId("sanctions").replaceChildren(...sanctions.map((sanction) => this.#row(sanction)));
  }

  #row({ user, state, until, isGlobal }) {
    const end = until ? ` until ${new Date(until).toLocaleString()}` : "";
    const lift = element("button", { type: "button", class: "quiet", "aria-label": `Lift the ${state} of ${user}` }, "Lift");
    lift.onclick = () => this.#send(user, "", isGlobal);
    const note = element("span", { class: "note" }, (state === "ban" ? "banned" : "muted") + (isGlobal ? " everywhere" : "") + end);
    return element("li", {}, element("code", { class: "clip" }, user), note, lift);
  }

  #send(user, payload, isGlobal, seconds) {
    const isSent = this.#link.send({ signal: "ban", user, payload, isGlobal, seconds });
    this.#complain(isSent ? "" : "Not connected to the gateway.");
  }
}
