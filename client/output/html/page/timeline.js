// The timeline above every screen. It shows tracks and events, and lets the user select a range of
// time.
import { AXIS_HEIGHT, drawAxis, listClocks } from "./clock.js";
import {
  button,
  byId,
  element,
  fillSelect,
  legend,
  prepareCanvas,
  readPalette,
  refill,
  showTooltip,
} from "./dom.js";
import { describeOwner } from "./events.js";
import { drawLane, drawTrack, LANE_HEIGHT, listLanes, TRACK_HEIGHT } from "./lanes.js";
import { describeStall, drawStalls, layOutStalls } from "./stall-lanes.js";
import { isSame, PLAIN_VIEW } from "./state.js";
import { isPool } from "./thinning.js";
import { chosenThreads } from "./totals.js";
import { bucketLoad, fillBuckets, LAYERS, listTracks } from "./tracks.js";
import { counted, duration, offset, percent, printable } from "./format.js";
import { REASONS } from "./waits.js";

const BUCKET_WIDTH = 3;
const MIN_DRAG_WIDTH = 3;
const MIN_SPAN_NS = 1000;
const DAY_NS = 86400e9;

/**
 * @typedef {import("./state.js").Span} Span
 * @typedef {import("./data.js").TimelineEvent} TimelineEvent
 * @typedef {import("./tracks.js").Track} Track
 */

/** Returns what tells a track from others of its name. @param {Track} track */
function describeTrack({ tasks: { key, ids }, containers }) {
  const noun = key === "tid" ? "thread" : "run";
  const members = ids.some(isPool)
    ? `many ${noun}s`
    : ids.length > 1
      ? counted(ids.length, noun)
      : "";
  const id = members || (typeof ids[0] === "number" ? String(ids[0]) : "");
  const [container] = containers.size === 1 ? containers : [];
  return `${id}${container ? ` in ${container}` : ""}`.trim();
}

/** Returns a line for a tooltip, or none. @param {string} state @param {number} threads */
function describeWaiting(state, threads) {
  return threads >= 0.005 ? [`Threads ${state}: ${threads.toFixed(2)}`] : [];
}

export class Timeline {
  width = 0;
  /** @type {Track[]} */
  #tracks;
  /** The grouping and the view's `threads` that `#tracks` are for. */
  #trackInputs;
  /** @type {Float32Array[]} */
  #loads = [];
  /** The inputs that `#loads` and the canvas were last computed from. @type {unknown[]} */
  #inputs = [];
  /** @type {number | null} */
  #dragStart = null;
  /** These lanes come first. @type {import("./stalls.js").Stall[][]} */
  #stallLanes = [];
  #lanes = byId("lanes");
  #clocks;

  /** @param {import("./report.js").Report} report */
  constructor(report) {
    const { profile, shell } = (this.report = report);
    this.#tracks = listTracks(profile, false);
    this.#trackInputs = [profile.by, false];
    const busiestFirst = this.#tracks.flatMap(({ threads }) => threads);
    const owners = busiestFirst.map((each) => profile.processes[profile.threads[each].process]);
    this.processNames = [...new Set(owners.map(({ label }) => label))];
    this.eventLanes = listLanes(profile);
    this.#clocks = listClocks(profile);
    fillSelect(
      byId("zone"),
      this.#clocks.map(({ id }) => id),
      this.#clocks.map(({ name }) => name),
      (clock) => shell.change({ clock }),
    );
    byId("axis-name").style.height = `${AXIS_HEIGHT}px`;

    if (profile.length > DAY_NS) document.body.style.setProperty("--clock-width", "200px");
    byId("timeline").hidden = false;
    byId("legend").append(legend(["user", "kernel"].map((kind) => [kind, kind])));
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

  /** The time that the timeline shows. @returns {Span} */
  get span() {
    return this.report.shell.view.span ?? [0, this.report.profile.length];
  }

  get tracksTop() {
    return (this.#stallLanes.length + this.eventLanes.length) * LANE_HEIGHT;
  }

  get clock() {
    return this.#clocks.find(({ id }) => id === this.report.shell.view.clock) ?? this.#clocks[0];
  }

  toggleThreads() {
    this.report.shell.change({ threads: !this.report.shell.view.threads });
  }

  toggleZoom() {
    this.report.shell.change({ span: this.#zoomTarget() });
  }

  clear() {
    this.report.shell.change({ span: null, range: null, tasks: PLAIN_VIEW.tasks });
  }

  #zoomTarget() {
    const { range } = this.report.choices;
    return isSame(range, this.span) ? null : range;
  }

  show() {
    const { choices, totals, profile, shell } = this.report;
    if (!isSame(this.#trackInputs, [profile.by, shell.view.threads]))
      this.#tracks = listTracks(profile, shell.view.threads);
    this.#trackInputs = [profile.by, shell.view.threads];
    const chosen = chosenThreads(profile, choices);
    this.#stallLanes = layOutStalls(profile, this.report.stalls, this.span);
    // The names come first, because they decide whether a scroll bar takes some of the width.
    this.#showNames(chosen);
    const width = (this.width = this.#lanes.clientWidth);
    if (!width) return;
    const inputs = [totals.matches, this.#tracks, String(this.span), width];
    if (inputs.some((part, i) => part !== this.#inputs[i]))
      this.#loads = fillBuckets(
        totals,
        choices,
        this.#tracks,
        this.span,
        Math.ceil(width / BUCKET_WIDTH),
      );
    const looks = [...inputs, document.documentElement.dataset.theme, this.clock];
    if (looks.some((part, i) => part !== this.#inputs[i])) this.#draw(width, chosen);
    this.#inputs = looks;

    const zoomed = this.span[1] - this.span[0] < profile.length;
    byId("zoom").textContent = zoomed && !this.#zoomTarget() ? "Zoom out" : "Zoom in";
    byId("zoom").toggleAttribute("disabled", !zoomed && !this.#zoomTarget());
    byId("clear").toggleAttribute("disabled", !choices.range && !choices.tasks.ids.length);
    byId("threads").ariaPressed = String(shell.view.threads || profile.by === "tid");
    /** @type {HTMLSelectElement} */ (byId("zone")).value = this.clock.id;
    byId("date").textContent = this.clock.date(this.span[0]);
    this.#showRange(choices.range);
  }

  /** @param {Uint8Array} chosen by thread */
  #showNames(chosen) {
    const { totals, choices } = this.report;
    const lanes = [
      ...this.#stallLanes.map((_, index) => (index ? "" : "Longest stalls")),
      ...this.eventLanes.map(({ name }) => name),
    ].map((name) => element("div", "muted", element("span", "name", name)));
    const tracks = this.#tracks.map((track) => {
      const { name, tasks, threads } = track;
      const cpu = threads.length
        ? threads.reduce((sum, each) => sum + totals.threadCpu[each], 0)
        : totals.total[0] - totals.waiting[0];
      const parts = [
        element("span", "name", name),
        element("span", "name muted", describeTrack(track)),
        element("span", "muted", cpu ? duration(cpu) : ""),
      ];
      if (!tasks.ids.length) return element("div", "track", ...parts);
      const node = button("track", () => this.report.toggleTasks(tasks), ...parts);
      node.title = printable(`Choose ${name} ${describeTrack(track)}`);
      node.ariaPressed = String(choices.tasks.ids.length > 0 && threads.every((at) => chosen[at]));
      return node;
    });
    for (const lane of lanes) lane.style.height = `${LANE_HEIGHT}px`;
    for (const track of tracks) track.style.height = `${TRACK_HEIGHT}px`;
    refill(byId("track-names"), [...lanes, ...tracks]);
  }

  /** Formats a time, with its date if the report has several days. @param {number} time */
  timeOf(time) {
    const hasDays = this.report.profile.length > DAY_NS;
    return `${hasDays ? `${this.clock.date(time)} ` : ""}${this.clock.time(time)}`;
  }

  /** @param {Span} range */
  #describeRange([since, until]) {
    return `${this.timeOf(since)} to ${this.timeOf(until)} (${duration(until - since)})`;
  }

  /** @param {Span | null} range */
  #showRange(range) {
    const selection = byId("selection");
    selection.hidden = !range;
    byId("range").title = range ? range.map(offset).join(" to ") : "";
    byId("range").textContent = range ? this.#describeRange(range) : "Drag to select a range";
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

  /** Returns how far the pointer is below the top of the first lane, or -1 if it is on the axis,
   * under which the lanes scroll. @param {MouseEvent} event */
  #pointerY({ clientY }) {
    if (clientY < byId("axis").getBoundingClientRect().bottom) return -1;
    return clientY - byId("tracks").getBoundingClientRect().top;
  }

  /** @param {number} width @param {Uint8Array} chosen by thread */
  #draw(width, chosen) {
    const height = this.tracksTop + this.#tracks.length * TRACK_HEIGHT;
    const context = prepareCanvas(/** @type {HTMLCanvasElement} */ (byId("tracks")), width, height);
    const palette = readPalette();
    const pen = { context, palette, width, xOf: (/** @type {number} */ time) => this.#xOf(time) };
    const ticks = this.clock
      .ticks(this.span, width)
      .map(({ at, lines }) => ({ x: Math.round(this.#xOf(at)), lines }));
    drawAxis(/** @type {HTMLCanvasElement} */ (byId("axis")), palette, width, ticks);
    context.font = "11px system-ui, sans-serif";
    context.fillStyle = palette("dimmed");
    for (const { x } of ticks) context.fillRect(x, 0, 1, height);
    this.#tracks.forEach(({ threads }, index) => {
      context.globalAlpha = !threads.length || threads.some((at) => chosen[at]) ? 1 : 0.5;
      drawTrack(pen, this.#loads[index], this.tracksTop + (index + 1) * TRACK_HEIGHT - 1);
    });
    context.globalAlpha = 1;
    const { profile } = this.report;
    this.#stallLanes.forEach((lane, index) => drawStalls(pen, profile, lane, index * LANE_HEIGHT));
    this.eventLanes.forEach(({ events }, index) =>
      drawLane(pen, events, (this.#stallLanes.length + index) * LANE_HEIGHT),
    );
    context.fillStyle = palette("line");
    for (let y = 0; y < height;) {
      y += y < this.tracksTop ? LANE_HEIGHT : TRACK_HEIGHT;
      context.fillRect(0, y - 1, width, 1);
    }
  }

  /** @param {number} time */
  #describeTime(time) {
    return `${this.timeOf(time)} (${offset(time)})`;
  }

  /** @param {TimelineEvent} event */
  #describeEvent(event) {
    const { name, kind, since, until } = event;
    const length = until > since ? ` for ${duration(until - since)}` : "";
    const owner = describeOwner(this.report.profile, event);
    return [name, `${kind} at ${this.#describeTime(since)}${length}`, owner];
  }

  /** Returns the last of the spans under the pointer, or else one that is near.
   * @template {{since: number, until: number}} T @param {PointerEvent} event @param {T[]} spans */
  #spanAt(event, spans) {
    const x = this.#pointerX(event);
    const [since, until] = [this.#timeAt(x - 4), this.#timeAt(x + 4)];
    const time = this.#timeAt(x);
    return (
      spans.findLast((each) => each.since <= time && each.until >= time) ??
      spans.find((each) => each.since <= until && each.until >= since)
    );
  }

  /** @param {PointerEvent} event */
  #eventAt(event) {
    const lane = Math.floor(this.#pointerY(event) / LANE_HEIGHT) - this.#stallLanes.length;
    return this.#spanAt(event, this.eventLanes[lane]?.events ?? []);
  }

  /** @param {PointerEvent} event */
  #trackAt(event) {
    return Math.floor((this.#pointerY(event) - this.tracksTop) / TRACK_HEIGHT);
  }

  /** Returns the stall under the pointer: in a lane, or the longest one in a track.
   * @param {PointerEvent} event */
  #stallAt(event) {
    const lane = this.#stallLanes[Math.floor(this.#pointerY(event) / LANE_HEIGHT)];
    const track = this.#tracks[this.#trackAt(event)];
    if (!track) return this.#spanAt(event, lane ?? []);
    const threads = new Set(track.threads);
    const time = this.#timeAt(this.#pointerX(event));
    const least = this.#timeAt(BUCKET_WIDTH) - this.#timeAt(0);
    return this.report.stalls.find(
      ({ since, until, thread }) =>
        since <= time && time < until && until - since >= least && threads.has(thread),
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
    const stall = this.#stallAt(event);
    const about = stall ? describeStall(this.report.profile, this.clock, stall) : [];
    const index = this.#trackAt(event);
    const loads = this.#loads[index];
    if (!loads) return showTooltip(event, hit ? this.#describeEvent(hit) : about);
    const x = Math.min(this.#pointerX(event), this.width - 1);
    const { cpu, idle, byReason } = bucketLoad(
      loads,
      Math.floor(((x / this.width) * loads.length) / LAYERS.length),
    );
    const time = this.#timeAt(x);
    const isInGap = this.report.profile.events.some(
      ({ kind, since, until }) => kind === "gap" && since <= time && time < until,
    );
    const period = this.report.profile.thinned.find(
      ({ since, until }) => since <= time && time < until,
    );
    showTooltip(event, [
      `${this.#tracks[index].name} ${describeTrack(this.#tracks[index])}`,
      `${isInGap ? "No data" : `${percent(cpu, 1)} of one CPU`} at ${this.#describeTime(time)}`,
      ...(period ? [`Thinned: averaged over up to ${duration(period.cell)}`] : []),
      ...REASONS.flatMap((name, reason) => describeWaiting(`waiting (${name})`, byReason[reason])),
      ...describeWaiting("idle", idle),
      ...about.slice(0, 1).map((text) => `Click for the stall: ${text}`),
    ]);
  }

  /** @param {PointerEvent} event */
  #release(event) {
    if (this.#dragStart === null) return;
    const range = this.#dragged(event);
    const [hit, stall] = [this.#eventAt(event), this.#stallAt(event)];
    this.#dragStart = null;
    if (range) this.report.choose({ range: this.fit(range) });
    else if (stall) this.report.selectStall(stall);
    else if (hit) this.report.choose(this.choicesFor(hit));
    else if (this.report.choices.range) this.report.choose({ range: null });
  }

  /** Returns the choices that select an event's time, and a region's thread. For an event with no
   * length, that is the time up to the next event of the same kind.
   * @param {TimelineEvent} event @returns {Partial<import("./state.js").Choices>} */
  choicesFor({ kind, since, until, thread = -1 }) {
    const owner = kind === "region" && this.report.profile.threads[thread];
    if (owner) return { range: this.fit([since, until]), tasks: { key: "tid", ids: [owner.tid] } };
    const next = this.report.profile.events.reduce(
      (first, each) =>
        each.kind === kind && each.since > since ? Math.min(first, each.since) : first,
      Infinity,
    );
    return { range: this.fit([since, until > since ? until : next]) };
  }

  /** Returns the nearest range that can be selected. @param {Span} range @returns {Span} */
  fit([since, until]) {
    const { length } = this.report.profile;
    const end = Math.min(Math.max(Math.round(until), Math.round(since) + MIN_SPAN_NS), length);
    const start = Math.max(Math.min(Math.round(since), end - MIN_SPAN_NS), 0);
    return [start, end];
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") this.clear();
    if (!direction || event.altKey) return;
    event.preventDefault();
    const { choices, profile } = this.report;
    const step = (this.span[1] - this.span[0]) / 20;
    const select = (/** @type {Span} */ range) =>
      this.report.choose({ range: this.fit(range) }, "range");
    if (!choices.range) return select([this.span[0], this.span[0] + 2 * step]);
    const [since, until] = choices.range;
    const shift = Math.max(-since, Math.min(direction * step, profile.length - until));
    select(event.shiftKey ? [since, until + direction * step] : [since + shift, until + shift]);
  }
}
