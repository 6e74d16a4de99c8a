// The report on one profile. After each change of the view it recomputes what depends on that
// change, and redraws every part of the page.
import { CallTreeScreen } from "./call-tree.js";
import { CallersScreen } from "./callers-screen.js";
import { fitTimeCells } from "./cells.js";
import { byId, fillSelect, showNotice } from "./dom.js";
import { EventsScreen, ProcessesScreen } from "./event-screens.js";
import { Totals } from "./totals.js";
import { FlameScreen } from "./flame-screen.js";
import { FunctionsScreen, SourceScreen } from "./function-screens.js";
import { regroup } from "./grouping.js";
import { addPatterns, matchPatterns, spellCalls } from "./patterns.js";
import { RegionsScreen } from "./regions-screen.js";
import { searchFunctions } from "./search.js";
import { showDetails, showFilters } from "./sidebar.js";
import { findStalls, stallOfThread } from "./stalls.js";
import { StallsScreen } from "./stalls-screen.js";
import { choicesOf, isSame, PLAIN_VIEW } from "./state.js";
import { Timeline } from "./timeline.js";
import { formatView, viewCaveat } from "./view-file.js";
import { WaitBar } from "./wait-bar.js";
import { IDLE_WAIT } from "./waits.js";
import { WaitsScreen } from "./waits-screen.js";

/**
 * @typedef {import("./state.js").Choices} Choices
 * @typedef {import("./stalls.js").Stall} Stall
 */

export class Report {
  /** @type {Uint8Array | null} */
  found = null;
  #search = "";
  /** The choices that undo goes back to. @type {Choices[]} */
  #earlier = [];
  /** The profile in the grouping that the report was made with. */
  #base;
  /** @type {{matches?: import("./patterns.js").PathMatches, all: Stall[]}} */
  #stalls = { all: [] };

  /** @param {import("./data.js").Profile} profile @param {import("./shell.js").Shell} shell */
  constructor(profile, shell) {
    const { by, length, filters, groupings, highlights, functions, events } = profile;
    this.profile = this.#base = profile;
    this.shell = shell;
    const patterns = highlights.map(({ name, colour }) => ({
      effect: "highlight",
      text: name,
      colour,
    }));
    // History has every thread of the machine, and nearly all of their time is idle.
    const hidesIdle = profile.isFromSweeps && profile.stackWaits.some((kind) => kind & IDLE_WAIT);
    shell.rules = {
      id: shell.rules.id,
      initial: { ...PLAIN_VIEW, by, patterns, "no-idle": hidesIdle },
      length,
      filters,
      groupings: Object.keys(groupings),
      countFunctions: (each) => functions.length + (each === by ? 0 : groupings[each].names.length),
    };
    this.choices = choicesOf(shell.rules.initial);
    this.totals = new Totals(profile, this.choices, matchPatterns(profile, this.choices));
    fitTimeCells(profile.sampleWeight.reduce((sum, weight) => sum + weight, 0));
    this.timeline = new Timeline(this);
    this.waitBar = new WaitBar(this);
    const tree = new CallTreeScreen(this);
    this.#listen(tree);
    const hasRegions = profile.mergedRegions.length || events.some(({ kind }) => kind === "region");
    shell.setScreens([
      new FlameScreen(this),
      tree,
      new FunctionsScreen(this),
      new CallersScreen(this),
      new SourceScreen(this),
      new ProcessesScreen(this),
      new EventsScreen(this),
      ...(hasRegions ? [new RegionsScreen(this)] : []),
      ...(profile.hasWaits ? this.#makeWaitScreens() : []),
    ]);
  }

  #makeWaitScreens() {
    const [waits, stalls] = [new WaitsScreen(this), new StallsScreen(this)];
    Object.assign(this.shell.keys, {
      w: () => this.shell.go(waits.name),
      I: () => this.waitBar.toggleIdle(),
      "[": () => stalls.step(-1),
      "]": () => stalls.step(1),
    });
    byId("wait-keys").hidden = false;
    return [waits, stalls];
  }

  /** The stalls that pass the filters, the longest first. The range does not apply to them. */
  get stalls() {
    const { totals, choices, profile } = this;
    if (profile.hasWaits && this.#stalls.matches !== totals.matches)
      this.#stalls = {
        matches: totals.matches,
        all: findStalls(totals, { ...choices, range: null }),
      };
    return this.#stalls.all;
  }

  /** Shows a stall, and makes its whole time the range. The timeline zooms out if it must.
   * @param {Stall} part may be cut to a range */
  selectStall(part) {
    const { tid, since, until } = stallOfThread(this.stalls, part.tid, part.since) ?? part;
    const { span } = this.shell.view;
    this.shell.go("Stalls", {
      range: this.timeline.fit([since, until]),
      span: span && since < span[1] && until > span[0] ? span : null,
      stall: [tid, since],
    });
  }

  /** What the keys and the sidebar act on. */
  get highlighted() {
    return this.shell.shown?.highlighted?.() ?? null;
  }

  /** @param {CallTreeScreen} tree */
  #listen(tree) {
    const { shell, timeline } = this;
    shell.changed = () => this.#update();
    shell.hasTime = (id) => this.totals.functionTimes(id).total > 0;
    shell.moved = () => showDetails(this);
    for (const [key, effect] of [
      ["h", "hide"],
      ["f", "focus"],
      ["c", "highlight"],
      ["x", "skip"],
    ]) {
      shell.keys[key] = () => this.applyToHighlight(effect, false);
      shell.keys[key.toUpperCase()] = () => this.applyToHighlight(effect, true);
    }
    Object.assign(shell.keys, {
      a: () => timeline.clear(),
      b: () => shell.go("Callers"),
      r: () => byId("lanes").focus({ preventScroll: true }),
      s: () => shell.go("Source"),
      t: () => timeline.toggleThreads(),
      z: () => timeline.toggleZoom(),
      i: () => tree.invert(),
      g: () => byId("grouping").focus(),
      u: () => this.#undo(),
    });
    const { groupings } = shell.rules;
    fillSelect(byId("grouping"), groupings, groupings, (by) => this.choose({ by }));
    byId("save").hidden = byId("by").hidden = byId("sidebar").hidden = false;
    byId("save").addEventListener("click", () => this.#save());
    byId("pattern-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const field = /** @type {HTMLInputElement} */ (byId("pattern"));
      const { value: effect } = /** @type {HTMLButtonElement} */ (event.submitter);
      if (this.#addPatterns(effect, [field.value])) field.value = "";
    });
  }

  /** @param {Partial<Choices>} change @param {string} gesture see AddressHistory.step() */
  choose(change, gesture = "") {
    const { view } = this.shell;
    if ((change.by ?? view.by) === view.by) return this.shell.change(change, gesture);
    // Call paths start at a root, and the old roots are gone. A selected function stays.
    const id = this.highlighted?.id ?? 0;
    const selection = id && this.profile.functions[id].kind !== "process" ? [id] : [];
    const unmatched = this.totals.matches.unmatched.size;
    this.shell.change({ ...change, selection, zoom: [], row: "" });
    if (this.totals.matches.unmatched.size > unmatched && !change.patterns)
      showNotice("A pattern that starts at a root matches only in a grouping that has that root.");
  }

  #undo() {
    const choices = this.#earlier.pop();
    if (!choices) return;
    const kept = this.#earlier.length;
    this.choose(choices);
    this.#earlier.length = kept;
  }

  #update() {
    const { shell, choices: earlier, profile: earlierProfile } = this;
    const choices = choicesOf(shell.view);
    if (!isSame(choices, earlier)) {
      this.#earlier.push(earlier);
      this.choices = choices;
      if (choices.by !== earlier.by) this.profile = regroup(this.#base, choices.by);
      const matches = isSame({ ...choices, range: null }, { ...earlier, range: null })
        ? this.totals.matches
        : matchPatterns(this.profile, choices);
      this.totals = new Totals(this.profile, choices, matches);
    }
    if (shell.search !== this.#search || this.profile !== earlierProfile)
      this.found = searchFunctions(this.profile.functions, (this.#search = shell.search));
    const idleAdvice = choices["no-idle"] ? "show idle waits, " : "";
    shell.message = this.totals.samples
      ? ""
      : `No samples are left: ${idleAdvice}clear the range, or remove a filter.`;
    /** @type {HTMLSelectElement} */ (byId("grouping")).value = choices.by;
    showFilters(this);
    this.timeline.show();
    shell.show();
  }

  /** Returns the selected function. If there is none, selects the hottest function that `suits`
   * accepts, or else the hottest of all.
   * @param {(id: number) => boolean} suits */
  subject(suits) {
    const selected = this.shell.view.selection.at(-1);
    if (selected) return selected;
    const ranked = this.totals.rank();
    const id = (ranked.find((each) => suits(each.id)) ?? ranked[0])?.id ?? 0;
    if (id) this.shell.record({ selection: [id] });
    return id;
  }

  /** Adds the tasks to the filter, or removes them if all are in the filter already.
   * @param {import("./state.js").Tasks} toggled */
  toggleTasks({ key, ids }) {
    const { tasks } = this.choices;
    const chosen = new Set(tasks.key === key ? tasks.ids : []);
    const drops = ids.every((id) => chosen.has(id));
    for (const id of ids) chosen[drops ? "delete" : "add"](id);
    this.choose({ tasks: chosen.size ? { key, ids: [...chosen] } : PLAIN_VIEW.tasks });
  }

  /** @param {string} effect @param {boolean} everywhere true for the function, not just its path */
  applyToHighlight(effect, everywhere) {
    const { highlighted } = this;
    if (!highlighted) {
      if (!this.shell.shown?.apply?.(effect)) showNotice("Select a function first.");
      return;
    }
    // A skip removes only the last call of its pattern, which must be the highlighted one.
    const { id, steps } = highlighted;
    this.#applyTo(effect, everywhere || (effect === "skip" && steps.at(-1) !== id) ? [id] : steps);
  }

  /** @param {string} effect @param {number[]} steps */
  #applyTo(effect, steps) {
    const texts = spellCalls(this.profile.functions, steps);
    if (texts.length) this.#addPatterns(effect, texts);
    else showNotice("A pattern cannot hold this root's name: click its track name instead.");
  }

  /** Returns false if the patterns are refused. @param {string} effect @param {string[]} texts */
  #addPatterns(effect, texts) {
    const { patterns, problem } = addPatterns(this.profile, this.choices.patterns, effect, texts);
    if (problem) showNotice(problem);
    else this.choose({ patterns });
    return !problem;
  }

  #save() {
    const text = formatView(this.profile, this.choices);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    link.download = "report.view";
    link.click();
    showNotice(
      `Use it with: profctl tree --view report.view. ${viewCaveat(this.profile, this.choices)}`,
    );
  }
}
