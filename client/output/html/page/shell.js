// The frame that reports and diffs share: the heading, the theme, the tabs, the search field and
// the keyboard shortcuts.
import { button, byId, element } from "./dom.js";
import { loadSetting, saveSetting } from "./state.js";
import { printable } from "./format.js";

/** @typedef {{name: string, parts: HTMLElement[], show: () => void}} Screen */

/** @param {string} title @param {string} period @param {string[]} caveats */
export function showHeading(title, period, caveats) {
  document.title = `${printable(title)} - profd`;
  byId("title").textContent = printable(title);
  byId("period").textContent = period;
  byId("caveats").append(...caveats.map((text) => element("li", "", text)));
}

export class Shell {
  /** @type {Screen[]} */
  screens = [];
  /** @type {Screen | undefined} */
  screen;
  /** If not empty, this message is shown in place of every screen. */
  message = "";
  /** @type {Record<string, () => void>} */
  keys = {
    "?": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
    "/": () => this.#field.select(),
    d: () => {
      saveSetting("theme", this.#setTheme(document.documentElement.dataset.theme !== "dark"));
      this.changed();
    },
  };
  /** Called when the search or the theme has changed. */
  changed = () => this.show();
  #field = /** @type {HTMLInputElement} */ (byId("search"));

  constructor() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    this.#setTheme(Boolean(loadSetting("theme") ?? system.matches));
    system.addEventListener("change", () => {
      this.#setTheme(Boolean(loadSetting("theme") ?? system.matches));
      this.changed();
    });
    byId("theme").addEventListener("click", this.keys.d);
    byId("help-button").addEventListener("click", this.keys["?"]);
    this.#field.addEventListener("input", () => this.changed());
    byId("tabs").addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step || !this.screen) return;
      const index = (this.screens.indexOf(this.screen) + step) % this.screens.length;
      this.go(this.screens.at(index)?.name ?? "");
      [...byId("tabs").querySelectorAll("button")].at(index)?.focus();
    });
    addEventListener("keydown", (event) => this.#press(event));
    for (const type of ["keydown", "pointerdown"])
      addEventListener(type, () => (byId("notice").hidden = byId("tooltip").hidden = true), true);
  }

  get search() {
    return this.#field.value.trim();
  }

  /** @param {boolean} isDark */
  #setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    return isDark;
  }

  /** @param {Screen[]} screens */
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
    this.go(screens[0].name);
  }

  /** @param {string} name */
  go(name) {
    this.screen = this.screens.find((screen) => screen.name === name);
    for (const tab of byId("tabs").querySelectorAll("button")) {
      tab.ariaSelected = String(tab.textContent === name);
      tab.tabIndex = tab.textContent === name ? 0 : -1;
    }
    this.show();
    this.#focusScreen();
  }

  show() {
    const holder = byId("screen");
    const parts = this.message
      ? [element("p", "message", this.message)]
      : (this.screen?.parts ?? []);
    if (holder.firstChild !== parts[0]) holder.replaceChildren(...parts);
    if (!this.message) this.screen?.show();
  }

  #focusScreen() {
    /** @type {HTMLElement | null} */ (byId("screen").querySelector("[tabindex]"))?.focus();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("help").hasAttribute("open")) return;
    if (event.target instanceof HTMLInputElement) {
      if (event.key === "Escape" || (event.key === "Enter" && event.target === this.#field))
        setTimeout(() => this.#focusScreen());
    } else if (Object.hasOwn(this.keys, event.key)) {
      event.preventDefault();
      this.keys[event.key]();
    }
  }
}
