// Turns the report's times into clock times, and draws the time axis.
import { prepareCanvas } from "./dom.js";

export const AXIS_HEIGHT = 34;
const TICK_WIDTH = 96;
const DAY_SECONDS = 86400;
const ROUND_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800]
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 3600))
  .map((seconds) => seconds * 1e9);

export class Clock {
  /** @param {string} start Unix time in nanoseconds
   * @param {string} name @param {number} offset seconds east of UTC */
  constructor(start, name, offset) {
    const size = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
    /** Identifies the zone in the page's address. */
    this.id = offset ? `UTC${offset < 0 ? "-" : "+"}${size}` : "UTC";
    this.name = /^[A-Z]/i.test(name) && name !== "UTC" ? `${this.id} ${name}` : this.id;
    this.startSeconds = Number(BigInt(start) / 1000000000n) + offset;
    this.startNs = Number(BigInt(start) % 1000000000n);
  }

  /** @param {number} time @returns {[iso: string, ns: number]} */
  #split(time) {
    const seconds = Math.floor((this.startNs + time) / 1e9);
    const iso = new Date((this.startSeconds + seconds) * 1000).toISOString();
    return [iso, Math.round(this.startNs + time - seconds * 1e9)];
  }

  /** @param {number} time */
  date(time) {
    return this.#split(time)[0].slice(0, 10);
  }

  /** @param {number} time */
  time(time, decimals = 3) {
    const [iso, ns] = this.#split(time);
    const fraction = String(ns).padStart(9, "0").slice(0, decimals);
    return iso.slice(11, 19) + (decimals ? `.${fraction}` : "");
  }

  /** Returns the round clock times in the span, each with its two lines of text.
   * @param {import("./state.js").Span} span @param {number} width */
  ticks([since, until], width) {
    const least = Math.max(((until - since) * TICK_WIDTH) / width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const day = DAY_SECONDS * 1e9;
    const step =
      least < 1e9
        ? power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10)
        : (ROUND_SECONDS.find((each) => each >= least) ?? Math.ceil(least / day) * day);
    const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
    const phase = (this.startSeconds % DAY_SECONDS) * 1e9 + this.startNs;
    const first = Math.ceil((since + phase) / step) * step - phase;
    const showsDates = step >= 600e9 || this.date(since) !== this.date(until);
    return Array.from({ length: Math.max(Math.ceil((until - first) / step), 0) }, (_, index) => {
      const at = first + index * step;
      const elapsed = `${(at / 1e9).toFixed(Math.max(decimals, 3))} s`;
      return { at, lines: [this.time(at, decimals), showsDates ? this.date(at) : elapsed] };
    });
  }
}

/** Returns the zones to choose from: that of profctl first, then UTC and the browser's.
 * @param {import("./data.js").Profile} profile */
export function listClocks({ start, zones }) {
  const here = -60 * new Date(Number(start) / 1e6).getTimezoneOffset();
  return [...zones, { name: "UTC", offset: 0 }, { name: "browser", offset: here }]
    .map(({ name, offset }) => new Clock(start, name, offset))
    .filter(({ id }, index, all) => all.findIndex((each) => each.id === id) === index);
}

/** @param {HTMLCanvasElement} canvas @param {import("./dom.js").Palette} palette
 * @param {number} width @param {{x: number, lines: string[]}[]} ticks */
export function drawAxis(canvas, palette, width, ticks) {
  const context = prepareCanvas(canvas, width, AXIS_HEIGHT);
  canvas.ariaLabel = `Time axis: ${ticks.map(({ lines }) => lines[0]).join(", ")}`;
  context.font = "11px system-ui, sans-serif";
  context.fillStyle = palette("line");
  context.fillRect(0, AXIS_HEIGHT - 1, width, 1);
  for (const { x, lines } of ticks) {
    context.fillStyle = palette("line");
    context.fillRect(x, 0, 1, AXIS_HEIGHT);
    if (x + 5 + context.measureText(lines[0]).width > width) continue;
    lines.forEach((line, index) => {
      context.fillStyle = palette(index ? "muted" : "text");
      context.fillText(line, x + 5, 10 + 14 * index);
    });
  }
}
