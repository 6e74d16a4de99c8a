// The report on one profile. After each change of filters it recomputes the totals and redraws
// every part of the page.
import { CallTreeScreen } from "./call-tree.js";
import { byId, showNotice } from "./dom.js";
import { EventsScreen, ProcessesScreen } from "./event-screens.js";
import { Totals } from "./totals.js";
import { searchFunctions } from "./flame.js";
import { FlameScreen } from "./flame-screen.js";
import { CallersScreen, FunctionsScreen, SourceScreen } from "./function-screens.js";
import { addPatterns, matchPatterns, spellCalls } from "./patterns.js";
import { showDetails, showFilters } from "./sidebar.js";
import { State } from "./state.js";
import { Timeline } from "./timeline.js";
import { formatView, viewCaveat } from "./view-file.js";

export class Report {
  /** The selected function, and the chain of calls by which the user reached it.
   * @type {{id: number, steps: number[]}} */
  selected = { id: 0, steps: [] };
  /** @type {Uint8Array | null} */
  found = null;

  /** @param {import("./data.js").Profile} profile @param {import("./shell.js").Shell} shell */
  constructor(profile, shell) {
    this.profile = profile;
    this.shell = shell;
    this.state = new State(profile);
    this.choices = this.state.choices;
    this.totals = new Totals(profile, this.choices, matchPatterns(profile, this.choices));
    this.timeline = new Timeline(this);
    const tree = new CallTreeScreen(this);
    this.#listen(tree);
    this.#show();
    shell.setScreens([
      new FlameScreen(this),
      tree,
      new FunctionsScreen(this),
      new CallersScreen(this),
      new SourceScreen(this),
      new ProcessesScreen(this),
      new EventsScreen(this),
    ]);
  }

  /** @param {CallTreeScreen} tree */
  #listen(tree) {
    const { shell, timeline } = this;
    shell.changed = () => {
      this.found = searchFunctions(this.profile.functions, shell.search);
      this.#show();
    };
    for (const [key, effect] of [
      ["h", "hide"],
      ["f", "focus"],
      ["c", "highlight"],
      ["x", "skip"],
    ]) {
      shell.keys[key] = () => this.applyTo(effect, this.selected.steps);
      shell.keys[key.toUpperCase()] = () => this.applyTo(effect, [this.selected.id]);
    }
    Object.assign(shell.keys, {
      a: () => timeline.clear(),
      b: () => shell.go("Callers"),
      r: () => byId("lanes").focus({ preventScroll: true }),
      s: () => shell.go("Source"),
      t: () => timeline.toggleThreads(),
      z: () => timeline.toggleZoom(),
      i: () => {
        tree.invert();
        shell.go(tree.name);
      },
      u: () => {
        this.state.undo();
        this.#update();
      },
    });
    byId("save").hidden = byId("sidebar").hidden = false;
    byId("save").addEventListener("click", () => this.#save());
    byId("pattern-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const field = /** @type {HTMLInputElement} */ (byId("pattern"));
      const { value: effect } = /** @type {HTMLButtonElement} */ (event.submitter);
      if (this.#addPatterns(effect, [field.value])) field.value = "";
    });
  }

  /** @param {Partial<import("./state.js").Choices>} change */
  choose(change) {
    if (!this.state.choose(change) && change.patterns)
      showNotice("This browser does not let the page store your filters: use Save view.");
    this.#update();
  }

  #update() {
    const { choices } = this.state;
    const matches =
      choices.patterns === this.choices.patterns && choices.tasks === this.choices.tasks
        ? this.totals.matches
        : matchPatterns(this.profile, choices);
    this.choices = choices;
    this.totals = new Totals(this.profile, choices, matches);
    this.#show();
  }

  #show() {
    this.shell.message = this.totals.samples
      ? ""
      : "No samples are left: clear the range, or remove a filter.";
    showFilters(this);
    this.timeline.show();
    this.shell.show();
    showDetails(this);
  }

  /** @param {number} id */
  select(id, steps = [id]) {
    this.selected = { id, steps };
    showDetails(this);
  }

  /** Returns the selected function. If there is none, selects the hottest function that `suits`
   * accepts, or else the hottest of all.
   * @param {(id: number) => boolean} suits */
  subject(suits) {
    if (!this.selected.id) {
      const ranked = this.totals.rank();
      this.select((ranked.find(({ id }) => suits(id)) ?? ranked[0])?.id ?? 0);
    }
    return this.selected.id;
  }

  /** Adds the processes or threads to the filter, or removes them if all are in the filter already.
   * @param {"pid" | "tid"} key @param {number[]} ids */
  toggleTasks(key, ids) {
    const { tasks } = this.choices;
    const chosen = new Set(tasks.key === key ? tasks.ids : []);
    const drops = ids.every((id) => chosen.has(id));
    for (const id of ids) chosen[drops ? "delete" : "add"](id);
    this.choose({ tasks: { key, ids: [...chosen] } });
  }

  /** @param {string} effect @param {number[]} steps */
  applyTo(effect, steps) {
    if (!steps[0]) return showNotice("Select a function first.");
    const texts = spellCalls(this.profile.functions, steps);
    if (texts.length) this.#addPatterns(effect, texts);
    else showNotice("A pattern cannot hold this process's name: click its track name instead.");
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
