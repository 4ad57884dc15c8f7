import { byId, element } from "./dom.js";

const EMOJI = ["🎉", "👏", "🔥", "😂", "🚀"];

const quoted = (word) => (/^[\w@%+=:,./-]+$|^\p{Emoji_Presentation}$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const topicLevel = (text) => text.replace(/[%/+#\p{Cc}\p{Noncharacter_Code_Point}]/gu, encodeURIComponent);

/** The buttons that send a signal, each beside the mosquitto_pub line that does the same. */
export class Composer {
  #emoji = EMOJI[0];
  #target;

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

  pick(place) {
    byId("place").value = place;
    this.#showLines();
  }

  complain(reason) {
    byId("send-problem").textContent = reason;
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
