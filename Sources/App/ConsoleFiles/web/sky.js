const MOST = 140;
const FLIGHT = 3200;
const SPRITE = 64;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Hearts and emoji that float up over the map. In a storm it shows what fits, and the counts say the rest. */
export class Sky {
  #flying = [];
  #sprites = new Map();

  constructor(canvas) {
    this.canvas = canvas;
  }

  launch(text) {
    if (this.#flying.length >= MOST || document.hidden) return;
    const [across, sway, size] = [Math.random(), Math.random(), Math.random()];
    const start = performance.now() + Math.random() * 100;
    this.#flying.push({ sprite: this.#sprite(text), start, across, sway, size: 26 + 16 * size });
    if (this.#flying.length === 1) requestAnimationFrame((now) => this.#draw(now));
  }

  #sprite(text) {
    if (this.#sprites.size > 200) this.#sprites.clear();
    if (!this.#sprites.has(text)) {
      const sprite = new OffscreenCanvas(SPRITE * 2, SPRITE);
      const pen = sprite.getContext("2d");
      Object.assign(pen, { font: "50px 'Apple Color Emoji', 'Segoe UI Emoji', 'Noto Color Emoji', system-ui", textAlign: "center", textBaseline: "middle" });
      pen.fillStyle = "#7d939d";
      pen.fillText(text, SPRITE, SPRITE * 0.55, SPRITE * 2);
      this.#sprites.set(text, sprite);
    }
    return this.#sprites.get(text);
  }

  #draw(now) {
    const { canvas } = this;
    const [width, height, scale] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    if (canvas.width !== Math.round(width * scale) || canvas.height !== Math.round(height * scale)) {
      Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
    }
    const pen = canvas.getContext("2d");
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    pen.clearRect(0, 0, width, height);
    this.#flying = this.#flying.filter(({ start }) => now < start + FLIGHT);
    for (const { sprite, start, across, sway, size } of this.#flying) {
      const age = Math.max(0, (now - start) / FLIGHT);
      const risen = stillness.matches ? sway * 0.7 : 1 - (1 - age) ** 1.6;
      const drift = Math.sin(risen * 5 + sway * 6) * 26 * risen;
      const x = width - 80 - across * Math.min(width * 0.2, 150) + drift;
      pen.globalAlpha = Math.min(1, age * 12, (1 - age) * 3);
      pen.drawImage(sprite, x - size, height - 40 - risen * (height - 70), size * 2, size);
    }
    if (this.#flying.length) requestAnimationFrame((next) => this.#draw(next));
  }
}
