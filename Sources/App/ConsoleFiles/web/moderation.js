import { endOf } from "./age.js";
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

  #row({ user, state, until, reason, isGlobal }) {
    const end = until ? ` until ${endOf(until)}` : "";
    const lift = element("button", { type: "button", class: "quiet", "aria-label": `Lift the ${state} of ${user}` }, "Lift");
    lift.onclick = () => this.#send(user, "", isGlobal);
    const note = element("span", { class: "note" }, (state === "ban" ? "banned" : "muted") + (isGlobal ? " everywhere" : "") + end);
    const row = element("li", {}, element("code", { class: "clip" }, user), lift, note);
    const why = typeof reason === "string" ? reason : JSON.stringify(reason ?? undefined);
    if (why) row.append(element("bdi", { class: "reason" }, why));
    return row;
  }

  #send(user, payload, isGlobal, seconds) {
    const isSent = this.#link.send({ signal: "ban", user, payload, isGlobal, seconds });
    this.#complain(isSent ? "" : "Not connected to the gateway.");
  }
}
