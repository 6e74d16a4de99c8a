// The timeline above every screen. It shows tracks and events, and lets the user select a range of
// time.
import {
  button,
  byId,
  element,
  fitText,
  legend,
  prepareCanvas,
  readPalette,
  refill,
  showTooltip,
} from "./dom.js";
import { bucketLoad, fillBuckets, LAYERS, listTracks } from "./tracks.js";
import { counted, duration, offset, percent } from "./format.js";

const BUCKET_WIDTH = 3;
const LANE_HEIGHT = 22;
const TRACK_HEIGHT = 30;
const MIN_DRAG_WIDTH = 3;
const MIN_SPAN_NS = 1000;
/** @type {[string, string[]][]} */
const EVENT_LANES = [
  ["Missing data", ["gap", "loss"]],
  ["Marks", ["mark"]],
  ["Regions", ["region"]],
  ["Library loads", ["load"]],
];
/** @type {Record<string, string>} */
export const EVENT_COLOURS = {
  gap: "process",
  loss: "incomplete",
  mark: "accent",
  region: "region",
  load: "magenta",
};

/**
 * @typedef {import("./state.js").Span} Span
 * @typedef {import("./data.js").TimelineEvent} TimelineEvent
 * @typedef {import("./dom.js").Palette} Palette
 */

/** @param {TimelineEvent} event */
function describeEvent({ name, kind, since, until, pid }) {
  const length = until > since ? ` for ${duration(until - since)}` : "";
  return [name, `${kind} at ${offset(since)}${length}${pid ? `, pid ${pid}` : ""}`];
}

export class Timeline {
  byThread = false;
  width = 0;
  /** @type {import("./tracks.js").Track[]} */
  #tracks;
  /** @type {Float32Array[]} */
  #loads = [];
  /** The inputs that `#loads` and the canvas were last computed from. @type {unknown[]} */
  #inputs = [];
  /** @type {number | null} */
  #dragStart = null;
  #lanes = byId("lanes");

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    const { profile } = (this.report = report);
    /** @type {Span} */
    this.span = [0, profile.length];
    this.#tracks = listTracks(profile, false);
    const busiestFirst = this.#tracks.flatMap(({ threads }) => threads);
    const names = busiestFirst.map((each) => profile.processes[profile.threads[each].process].name);
    this.processNames = [...new Set(names)];
    this.eventLanes = EVENT_LANES.map(([name, kinds]) => ({
      name,
      events: profile.events
        .filter(({ kind }) => kinds.includes(kind))
        .sort((left, right) => left.since - right.since || right.until - left.until),
    })).filter(({ events }) => events.length);
    this.tracksTop = (1 + this.eventLanes.length) * LANE_HEIGHT;

    byId("timeline").hidden = false;
    const kinds = ["user", "kernel", ...(profile.hasWaits ? ["waiting"] : [])];
    byId("legend").append(legend(kinds.map((kind) => [kind, kind])));
    byId("zoom").addEventListener("click", () => this.toggleZoom());
    byId("clear").addEventListener("click", () => this.clear());
    byId("threads").addEventListener("click", () => this.toggleThreads());
    this.#lanes.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      this.#dragStart = this.#pointerX(event);
      this.#lanes.setPointerCapture(event.pointerId);
    });
    this.#lanes.addEventListener("pointermove", (event) => this.#move(event));
    this.#lanes.addEventListener("pointerup", (event) => this.#release(event));
    this.#lanes.addEventListener("pointercancel", () => {
      this.#dragStart = null;
      this.show();
    });
    this.#lanes.addEventListener("pointerleave", (event) => showTooltip(event, []));
    this.#lanes.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.show()).observe(this.#lanes);
  }

  toggleThreads() {
    this.byThread = !this.byThread;
    this.#tracks = listTracks(this.report.profile, this.byThread);
    this.show();
  }

  toggleZoom() {
    this.span = this.#zoomTarget() ?? [0, this.report.profile.length];
    this.show();
  }

  clear() {
    this.span = [0, this.report.profile.length];
    this.report.choose({ range: null, tasks: { key: "pid", ids: [] } });
  }

  #zoomTarget() {
    const { range } = this.report.choices;
    return range && String(range) !== String(this.span) ? range : null;
  }

  show() {
    const { choices, totals, profile } = this.report;
    // The names come first, because they decide whether a scroll bar takes some of the width.
    this.#showNames();
    const width = (this.width = this.#lanes.clientWidth);
    if (!width) return;
    const inputs = [totals.matches, choices.tasks, this.#tracks, this.span, width];
    if (inputs.some((part, i) => part !== this.#inputs[i]))
      this.#loads = fillBuckets(
        totals,
        choices,
        this.#tracks,
        this.span,
        Math.ceil(width / BUCKET_WIDTH),
      );
    const theme = document.documentElement.dataset.theme;
    if ([...inputs, theme].some((part, i) => part !== this.#inputs[i])) this.#draw(width);
    this.#inputs = [...inputs, theme];

    const zoomed = this.span[1] - this.span[0] < profile.length;
    byId("zoom").textContent = zoomed && !this.#zoomTarget() ? "Zoom out" : "Zoom in";
    byId("zoom").toggleAttribute("disabled", !zoomed && !this.#zoomTarget());
    byId("clear").toggleAttribute("disabled", !choices.range && !choices.tasks.ids.length);
    byId("threads").ariaPressed = String(this.byThread);
    this.#showRange(choices.range);
  }

  #showNames() {
    const { totals, choices } = this.report;
    const key = this.byThread ? "tid" : "pid";
    const lanes = ["", ...this.eventLanes.map(({ name }) => name)].map((name) =>
      element("div", "muted", name),
    );
    const chosen = new Set(choices.tasks.key === key ? choices.tasks.ids : []);
    const tracks = this.#tracks.map(({ name, ids: [...ids], threads }) => {
      const members = ids.length > 1 ? counted(ids.length, this.byThread ? "thread" : "run") : "";
      const cpu = threads.length
        ? threads.reduce((sum, each) => sum + totals.threadCpu[each], 0)
        : totals.total[0] - totals.waiting[0];
      const parts = [
        element("span", "name", name),
        element("span", "muted spring", members || ids.join()),
        element("span", "muted", cpu ? duration(cpu) : ""),
      ];
      if (!ids.length) return element("div", "", ...parts);
      const node = button("", () => this.report.toggleTasks(key, ids), ...parts);
      node.title = members ? `Choose these ${members}` : `Choose ${key} ${ids[0]}`;
      node.ariaPressed = String(ids.every((id) => chosen.has(id)));
      return node;
    });
    for (const lane of lanes) lane.style.height = `${LANE_HEIGHT}px`;
    for (const track of tracks) track.style.height = `${TRACK_HEIGHT}px`;
    refill(byId("track-names"), [...lanes, ...tracks]);
  }

  /** @param {Span | null} range */
  #showRange(range) {
    const selection = byId("selection");
    selection.hidden = !range;
    byId("range").textContent = range
      ? `${offset(range[0])} to ${offset(range[1])} (${duration(range[1] - range[0])})`
      : "Drag to select a range";
    if (!range) return;
    const [left, right] = range.map((time) =>
      Math.max(-1, Math.min(this.#xOf(time), this.width + 1)),
    );
    selection.style.left = `${left}px`;
    selection.style.width = `${right - left}px`;
  }

  /** @param {number} time */
  #xOf(time) {
    return ((time - this.span[0]) / (this.span[1] - this.span[0])) * this.width;
  }

  /** @param {number} x */
  #timeAt(x) {
    return Math.round(this.span[0] + (x / this.width) * (this.span[1] - this.span[0]));
  }

  /** @param {MouseEvent} event */
  #pointerX({ clientX }) {
    const { left, width } = this.#lanes.getBoundingClientRect();
    return Math.max(0, Math.min(clientX - left, width));
  }

  /** @param {number} width */
  #draw(width) {
    const height = this.tracksTop + this.#tracks.length * TRACK_HEIGHT;
    const canvas = /** @type {HTMLCanvasElement} */ (this.#lanes.firstElementChild);
    const context = prepareCanvas(canvas, width, height);
    const palette = readPalette();
    context.font = "11px system-ui, sans-serif";
    this.#drawAxis(context, palette, height);
    this.#loads.forEach((loads, index) =>
      this.#drawTrack(context, palette, loads, this.tracksTop + (index + 1) * TRACK_HEIGHT - 1),
    );
    this.eventLanes.forEach(({ events }, index) =>
      this.#drawEvents(context, palette, events, (index + 1) * LANE_HEIGHT),
    );
    context.fillStyle = palette("line");
    for (let y = LANE_HEIGHT; y <= height; y += y < this.tracksTop ? LANE_HEIGHT : TRACK_HEIGHT)
      context.fillRect(0, y - 1, width, 1);
  }

  /** @param {CanvasRenderingContext2D} context @param {Palette} palette @param {number} height */
  #drawAxis(context, palette, height) {
    const [since, until] = this.span;
    const least = ((until - since) * 80) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
    for (let tick = Math.ceil(since / step); tick * step < until; tick++) {
      const x = Math.round(this.#xOf(tick * step));
      context.fillStyle = palette("dimmed");
      context.fillRect(x, 0, 1, height);
      context.fillStyle = palette("muted");
      context.fillText(`${((tick * step) / 1e9).toFixed(decimals)} s`, x + 5, LANE_HEIGHT / 2);
    }
  }

  /** The track's full height is one CPU, or the peak load if that is higher. Waiting is drawn in
   * the space that is left.
   * @param {CanvasRenderingContext2D} context @param {Palette} palette
   * @param {Float32Array} loads @param {number} bottom */
  #drawTrack(context, palette, loads, bottom) {
    const count = loads.length / LAYERS.length;
    const step = this.width / count;
    const room = TRACK_HEIGHT - 4;
    let peak = 1;
    for (let bucket = 0; bucket < count; bucket++)
      peak = Math.max(peak, bucketLoad(loads, bucket).cpu);
    const filled = new Float32Array(count);
    LAYERS.forEach((layer, index) => {
      context.fillStyle = palette(layer);
      for (let bucket = 0; bucket < count; bucket++) {
        const load = loads[bucket * LAYERS.length + index];
        if (!load) continue;
        const size = Math.min((load / peak) * room, room - filled[bucket]);
        const left = Math.round(bucket * step);
        filled[bucket] += size;
        context.fillRect(
          left,
          bottom - filled[bucket],
          Math.round((bucket + 1) * step) - left,
          size,
        );
      }
    });
  }

  /** @param {CanvasRenderingContext2D} context @param {Palette} palette
   * @param {TimelineEvent[]} events @param {number} top */
  #drawEvents(context, palette, events, top) {
    let drawnTo = -Infinity;
    events.forEach(({ name, kind, since, until }, index) => {
      const [left, right] = [Math.max(this.#xOf(since), 0), Math.min(this.#xOf(until), this.width)];
      if (right < left || right < drawnTo + 0.5) return;
      drawnTo = right;
      context.fillStyle = palette(EVENT_COLOURS[kind]);
      context.fillRect(left, top + 3, Math.max(right - left - 1, 2), LANE_HEIGHT - 7);
      const next = events[index + 1] ? this.#xOf(events[index + 1].since) : Infinity;
      const room = (until > since ? right : Math.min(next, this.width)) - left - 9;
      const label = kind === "load" ? name.slice(name.lastIndexOf("/") + 1) : name;
      context.fillStyle = palette("text");
      if (room > 16)
        context.fillText(fitText(context, label, room), left + 5, top + LANE_HEIGHT / 2);
    });
  }

  /** Returns the innermost event under the pointer. @param {PointerEvent} event */
  #eventAt(event) {
    const x = this.#pointerX(event);
    const [since, until] = [this.#timeAt(x - 4), this.#timeAt(x + 4)];
    const events = this.eventLanes[Math.floor(event.offsetY / LANE_HEIGHT) - 1]?.events ?? [];
    const time = this.#timeAt(x);
    return (
      events.filter((each) => each.since <= time && each.until >= time).pop() ??
      events.find((each) => each.since <= until && each.until >= since)
    );
  }

  /** @param {PointerEvent} event @returns {Span | null} */
  #dragged(event) {
    const [start, x] = [this.#dragStart, this.#pointerX(event)];
    if (start === null || Math.abs(x - start) < MIN_DRAG_WIDTH) return null;
    return [this.#timeAt(Math.min(start, x)), this.#timeAt(Math.max(start, x))];
  }

  /** @param {PointerEvent} event */
  #move(event) {
    if (this.#dragStart !== null) {
      this.#showRange(this.#dragged(event));
      return showTooltip(event, []);
    }
    const hit = this.#eventAt(event);
    const index = Math.floor((event.offsetY - this.tracksTop) / TRACK_HEIGHT);
    const loads = this.#loads[index];
    if (!loads) return showTooltip(event, hit ? describeEvent(hit) : []);
    const x = Math.min(this.#pointerX(event), this.width - 1);
    const { cpu, waiting } = bucketLoad(
      loads,
      Math.floor(((x / this.width) * loads.length) / LAYERS.length),
    );
    const time = this.#timeAt(x);
    const isInGap = this.report.profile.events.some(
      ({ kind, since, until }) => kind === "gap" && since <= time && time < until,
    );
    showTooltip(event, [
      this.#tracks[index].name,
      `${isInGap ? "No data" : `${percent(cpu, 1)} of one CPU`} at ${offset(time)}`,
      ...(waiting ? [`Threads waiting: ${waiting.toFixed(1)}`] : []),
    ]);
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (this.#dragStart === null) return;
    const range = this.#dragged(event);
    const hit = this.#eventAt(event);
    this.#dragStart = null;
    if (range) this.selectRange(range);
    else if (hit) this.selectEvent(hit);
    else if (this.report.choices.range) this.report.choose({ range: null });
  }

  /** Selects the event's time. For an event with no length, it selects the time up to the next
   * event of the same kind.
   * @param {TimelineEvent} event */
  selectEvent({ kind, since, until }) {
    const next = this.report.profile.events.reduce(
      (first, each) =>
        each.kind === kind && each.since > since ? Math.min(first, each.since) : first,
      Infinity,
    );
    this.selectRange([since, until > since ? until : next]);
  }

  /** @param {Span} range */
  selectRange([since, until]) {
    const { length } = this.report.profile;
    const end = Math.min(Math.max(Math.round(until), Math.round(since) + MIN_SPAN_NS), length);
    const start = Math.max(Math.min(Math.round(since), end - MIN_SPAN_NS), 0);
    this.report.choose({ range: [start, end] });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") this.clear();
    if (!direction || event.altKey) return;
    event.preventDefault();
    const { choices, profile } = this.report;
    const step = (this.span[1] - this.span[0]) / 20;
    if (!choices.range) return this.selectRange([this.span[0], this.span[0] + 2 * step]);
    const [since, until] = choices.range;
    const shift = Math.max(-since, Math.min(direction * step, profile.length - until));
    this.selectRange(
      event.shiftKey ? [since, until + direction * step] : [since + shift, until + shift],
    );
  }
}
