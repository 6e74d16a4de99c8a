// The frame that reports and diffs share: the view and its address, the heading, the theme, the
// tabs, and the keyboard shortcuts. Each part of the page draws `shell.view`, and changes it only
// through the shell's methods.
import { formatAddress, parseAddress } from "./address.js";
import { button, byId, element, showNotice } from "./dom.js";
import { AddressHistory } from "./history.js";
import { SearchField } from "./search.js";
import { choicesOf, isSame, loadSetting, PLAIN_VIEW, saveSetting } from "./state.js";
import { printable } from "./format.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {{id: number, steps: number[]}} Highlight a function, and the chain of calls that its
 *   row or box stands for
 * @typedef {object} Screen
 * @property {string} name
 * @property {HTMLElement[]} parts
 * @property {() => void} show
 * @property {() => Highlight | null} [highlighted] what the user sees highlighted now
 * @property {() => import("./search.js").Matches} [matches]
 * @property {(effect: string) => boolean} [apply] hides, focuses on or colours a highlighted row
 *   that is not a function. Returns false if it cannot
 * @property {boolean} [worksWithoutSamples]
 */

/** @param {string} title @param {string} period @param {string[]} caveats
 * @param {boolean} hasWaits */
export function showHeading(title, period, caveats, hasWaits) {
  byId("caveats").classList.toggle("run-in", hasWaits);
  document.title = `${printable(title)} - profd`;
  byId("title").textContent = printable(title);
  byId("period").textContent = byId("period").title = printable(period);
  byId("caveats").append(...caveats.map((text) => element("li", "", text)));
}

/** Returns a screen's name as an address has it. @param {string} name */
function screenWord(name) {
  return name.toLowerCase().replace(" ", "-");
}

export class Shell {
  /** @type {Screen[]} */
  screens = [];
  view = PLAIN_VIEW;
  /** If not empty, this message is shown in place of the screens that need samples. */
  message = "";
  /** @type {Record<string, () => void>} */
  keys = {
    "?": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
    "/": () => {
      this.#search.field.focus();
      this.#search.field.select();
    },
    n: () => this.#search.step(1),
    N: () => this.#search.step(-1),
    d: () => {
      saveSetting("theme", this.#setTheme(document.documentElement.dataset.theme !== "dark"));
      this.changed();
    },
  };
  /** Called when the view or the theme has changed. */
  changed = () => this.show();
  /** Called when the highlight may have moved. */
  moved = () => {};
  /** @type {(id: number) => boolean} */
  hasTime = () => true;
  #search = new SearchField(this);
  #history = new AddressHistory(() => this.#load(this.#history.text));
  #usesPointer = false;

  /** @param {string} id from pageId() */
  constructor(id) {
    /** @type {import("./address.js").AddressRules} */
    this.rules = {
      id,
      initial: PLAIN_VIEW,
      length: 0,
      countFunctions: () => Infinity,
      groupings: [],
      filters: [],
    };
    const system = matchMedia("(prefers-color-scheme: dark)");
    this.#setTheme(Boolean(loadSetting("theme") ?? system.matches));
    system.addEventListener("change", () => {
      this.#setTheme(Boolean(loadSetting("theme") ?? system.matches));
      this.changed();
    });
    byId("theme").addEventListener("click", this.keys.d);
    byId("help-button").addEventListener("click", this.keys["?"]);
    byId("tabs").addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step || !this.screen) return;
      const index = (this.screens.indexOf(this.screen) + step) % this.screens.length;
      this.go(this.screens.at(index)?.name ?? "");
      [...byId("tabs").querySelectorAll("button")].at(index)?.focus();
    });
    addEventListener("keydown", (event) => this.#press(event));
    for (const type of ["keydown", "pointerdown"]) {
      const notice = () => {
        byId("notice").hidden = byId("tooltip").hidden = true;
        this.#usesPointer = type === "pointerdown";
      };
      addEventListener(type, notice, true);
    }
    // After a click on a control, Enter and the arrow keys still belong to the highlight.
    addEventListener("click", () => {
      const keeps = document.activeElement?.matches("input, select, dialog *, .table, .flame");
      if (this.#usesPointer && !keeps) this.#focusScreen();
    });
    addEventListener("change", ({ target }) => {
      if (this.#usesPointer && target instanceof HTMLSelectElement) this.#focusScreen();
    });
  }

  get search() {
    return this.view.search.trim();
  }

  /** @returns {Screen | undefined} */
  get screen() {
    const { screens, view } = this;
    return screens.find(({ name }) => screenWord(name) === view.screen) ?? screens[0];
  }

  /** The screen, unless the message takes its place. */
  get shown() {
    return this.message && !this.screen?.worksWithoutSamples ? undefined : this.screen;
  }

  /** @param {boolean} isDark */
  #setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    return isDark;
  }

  /** Shows the view of the page's address. Without an address, the filters are those that were last
   * chosen for this report, in any tab.
   * @param {Screen[]} screens */
  setScreens(screens) {
    this.screens = screens;
    byId("navigation").hidden = false;
    screens.forEach(({ name }, index) => {
      this.keys[index + 1] = () => this.go(name);
      byId("tabs").append(
        Object.assign(
          button("", () => this.go(name), name),
          { role: "tab" },
        ),
      );
    });
    const { text } = this.#history;
    this.#load(text || String(loadSetting(`filters:${this.rules.id}`) ?? ""));
    if (!text && !isSame(choicesOf(this.view), choicesOf(this.rules.initial)))
      showNotice("These are the filters that you last chose for this report: u removes them.");
  }

  /** @param {string} address */
  #load(address) {
    const { view, notice } = parseAddress(address, this.rules);
    // Back changes what is remembered, but opening a link does not.
    if (this.view !== PLAIN_VIEW) this.#remember(view);
    this.view = view;
    // From now on the address is complete, so a reload does not take up another tab's filters.
    this.#history.replace(formatAddress(view, this.rules));
    this.changed();
    if (notice) showNotice(notice);
  }

  /** @param {View} view */
  #remember(view) {
    const { rules } = this;
    const choices = choicesOf(view);
    if (!isSame(choices, choicesOf(this.view)))
      saveSetting(`filters:${rules.id}`, formatAddress({ ...rules.initial, ...choices }, rules));
  }

  /** Changes the view in a step that Back undoes, and redraws the page.
   * @param {Partial<View>} change @param {string} gesture see AddressHistory.step() */
  change(change, gesture = "") {
    const view = { ...this.view, ...change };
    this.#remember(view);
    this.view = view;
    this.#history.step(formatAddress(view, this.rules), gesture);
    this.changed();
  }

  /** Changes the view without a step for Back, and draws nothing. @param {Partial<View>} change */
  record(change) {
    this.view = { ...this.view, ...change };
    this.#history.replace(formatAddress(this.view, this.rules));
  }

  /** Records a move of the highlight, which the screen has drawn itself.
   * @param {Partial<View>} change */
  adjust(change) {
    this.record(change);
    this.#search.show();
    this.moved();
  }

  /** Shows a screen. The highlighted function stays highlighted there, unless filters have
   * removed it.
   * @param {string} name @param {Partial<View>} change */
  go(name, change = {}) {
    const { selection } = this.view;
    const id = this.shown?.highlighted?.()?.id ?? selection.at(-1);
    this.change({
      screen: name === this.screens[0].name ? "" : screenWord(name),
      selection: !id || !this.hasTime(id) ? [] : id === selection.at(-1) ? selection : [id],
      row: "",
      ...change,
    });
    this.#focusScreen();
  }

  show() {
    for (const tab of byId("tabs").querySelectorAll("button")) {
      tab.ariaSelected = String(tab.textContent === this.screen?.name);
      tab.tabIndex = tab.textContent === this.screen?.name ? 0 : -1;
    }
    const holder = byId("screen");
    const parts = this.shown?.parts ?? [element("p", "message", this.message)];
    if (holder.firstChild !== parts[0]) {
      holder.replaceChildren(...parts);
      byId("tabs").querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    }
    this.shown?.show();
    this.#search.show();
    this.moved();
    if (document.activeElement?.matches("body, .table")) this.#focusScreen();
  }

  #focusScreen() {
    const holder = byId("screen");
    const target = holder.querySelector(".has-cursor") ?? holder.querySelector("[tabindex]");
    /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
    /** @type {HTMLElement | null} */ (target)?.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("help").hasAttribute("open")) return;
    if (event.target instanceof HTMLSelectElement && event.key === "Escape") {
      this.#focusScreen();
    } else if (event.target instanceof HTMLInputElement) {
      if (!["Escape", "ArrowDown"].includes(event.key) || event.isComposing) return;
      event.preventDefault();
      this.#focusScreen();
    } else if (Object.hasOwn(this.keys, event.key)) {
      event.preventDefault();
      this.keys[event.key]();
    }
  }
}
