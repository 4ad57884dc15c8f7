const TRY_AGAIN_LATER = 1013;

/** A refused WebSocket does not say why. If the page is refused too, loading it asks for the token or gives the reason. */
async function reloadIfShutOut() {
  const answer = await fetch(".", { method: "HEAD", signal: AbortSignal.timeout(4000) }).catch(() => undefined);
  if ([401, 403].includes(answer?.status)) location.reload();
}

/** The WebSocket to the gateway. It comes back by itself, and each connection starts with the whole room. */
export class Link {
  #socket;
  #retry;
  #silence;
  #delay = 250;

  constructor(onMessage, onLost) {
    this.onMessage = onMessage;
    this.onLost = onLost;
  }

  watch(room) {
    this.#drop();
    const url = new URL(`feed?room=${room}`, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const lost = (event) => {
      this.#drop();
      const isFull = event?.code === TRY_AGAIN_LATER;
      this.onLost(isFull ? "full" : "lost");
      if (!isFull) reloadIfShutOut();
      this.#retry = setTimeout(() => this.watch(room), this.#delay * (0.5 + Math.random() / 2));
      this.#delay = Math.min(this.#delay * 2, 4000);
    };
    // The gateway speaks every second, so a silence is a connection that died without a word.
    const expectMore = () => {
      clearTimeout(this.#silence);
      this.#silence = setTimeout(lost, 10_000);
    };
    this.#socket = new WebSocket(url);
    this.#socket.onclose = lost;
    this.#socket.onmessage = (event) => {
      this.#delay = 250;
      expectMore();
      this.onMessage(JSON.parse(event.data));
    };
    expectMore();
  }

  /** False if there is no connection to send it on. */
  send(request) {
    const isOpen = this.#socket?.readyState === WebSocket.OPEN;
    if (isOpen) this.#socket.send(JSON.stringify(request));
    return isOpen;
  }

  #drop() {
    clearTimeout(this.#retry);
    clearTimeout(this.#silence);
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
  }
}
