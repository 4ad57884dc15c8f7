import { byId, element } from "./dom.js";

const EMOJI = ["🎉", "👏", "🔥", "😂", "🚀"];

const quoted = (word) => (/^[\w@%+=:,./-]+$|^\p{Emoji_Presentation}$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const topicLevel = (text) => text.replace(/[%/+#\p{Cc}\p{Noncharacter_Code_Point}]/gu, encodeURIComponent);

/** The buttons that send a signal, each beside the mosquitto_pub line that does the same. */
export class Composer {
  #emoji = EMOJI[0];
  #target;
  /** Buttons that are in use are not taken away. */
  #isKeepingCheers = false;

  constructor(link) {
    const send = (signal, payload) => {
      this.complain(link.send({ signal, user: byId("user").value, payload }) ? "" : "Not connected to the gateway.");
    };
    byId("like").onclick = () => send("like", "");
    for (const emoji of EMOJI) {
      const button = element("button", { type: "button" }, emoji);
      button.onclick = () => send("reaction", emoji);
      button.onfocus = button.onpointerenter = () => {
        this.#emoji = emoji;
        this.#showLines();
      };
      byId("emoji").append(button);
    }
    byId("offer-cheers").onclick = () => {
      this.#showCheers(true);
      this.#isKeepingCheers = true;
      byId("like").focus();
    };
    byId("like").closest("section").addEventListener("focusin", () => {
      this.#isKeepingCheers ||= byId("offer-cheers").hidden;
    });
    byId("place-form").onsubmit = (event) => {
      event.preventDefault();
      send("location", byId("place").value);
    };
    byId("user").oninput = byId("place").oninput = () => {
      this.complain("");
      this.#showLines();
    };
  }

  aimAt(target) {
    this.#target = target;
    this.#showLines();
  }

  /** For another room. */
  reset() {
    this.#isKeepingCheers = false;
  }

  /** A room that is used for positions alone has its likes and reactions folded away. */
  suit({ isFleet }) {
    this.#showCheers(!isFleet || this.#isKeepingCheers);
  }

  pick(place) {
    byId("place").value = place;
    this.#showLines();
  }

  complain(reason) {
    byId("send-problem").textContent = reason;
  }

  #showCheers(areShown) {
    for (const action of document.querySelectorAll(".action.cheer")) action.hidden = !areShown;
    byId("offer-cheers").hidden = areShown;
  }

  #showLines() {
    if (!this.#target) return;
    const { options, root, room } = this.#target;
    const payloads = { like: ["-n"], reaction: ["-m", this.#emoji], location: ["-m", byId("place").value, "-r"] };
    for (const [signal, payload] of Object.entries(payloads)) {
      const topic = `${root}/${room}/${signal}/${topicLevel(byId("user").value)}`;
      const words = ["mosquitto_pub", ...options, "-q", "1", "-t", topic, ...payload];
      const isWhole = byId("user").value && !payload.includes("");
      byId(`${signal}-line`).textContent = isWhole ? words.map(quoted).join(" ") : "# A field is empty.";
    }
  }
}
