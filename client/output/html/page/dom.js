// Helpers that build and draw the page. Text always becomes text nodes and never markup, because
// names come from profiled programs.
import { printable } from "./format.js";

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} classes @param {(Node | string)[]} children */
export function element(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  node.append(...children.map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

/** @param {string} classes @param {() => void} act @param {(Node | string)[]} children */
export function button(classes, act, ...children) {
  const node = element("button", classes, ...children);
  node.addEventListener("click", act);
  return node;
}

/** Replaces the children. If a button had the keyboard focus, the new button in the same position
 * gets the focus.
 * @param {HTMLElement} parent @param {HTMLElement[]} children */
export function refill(parent, children) {
  const place = [...parent.querySelectorAll("button")].findIndex(
    (each) => each === document.activeElement,
  );
  parent.replaceChildren(...children);
  parent.querySelectorAll("button")[place]?.focus({ preventScroll: true });
}

/** @param {HTMLElement} node a <select> @param {string[]} values @param {string[]} texts
 * @param {(value: string) => void} chosen */
export function fillSelect(node, values, texts, chosen) {
  const select = /** @type {HTMLSelectElement} */ (node);
  select.append(...values.map((value, index) => new Option(printable(texts[index]), value)));
  select.addEventListener("change", () => chosen(select.value));
}

/** @param {string} colour the name of a colour variable in the style sheet */
export function swatch(colour) {
  const node = element("span", "swatch");
  node.style.background = `var(--${colour})`;
  return node;
}

/** @param {[string, string][]} entries each is a colour and its meaning */
export function legend(entries) {
  const items = entries.map(([colour, text]) => element("span", "", swatch(colour), text));
  return element("span", "legend", ...items);
}

/** @typedef {(name: string) => string} Palette */

/** Returns a lookup of the style sheet's current colours, for drawing on a canvas.
 * @returns {Palette} */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`).trim());
}

/** Clears a canvas, and sets its size in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** Matches the scopes of a name such as com.shop.Order.price, but not of libc.so.6 or work.cold. */
const DOTTED_SCOPES = /^(?:[\w$]{1,99}\.){2,20}(?=[A-Za-z_$<][\w$<>]*(?:[( ]|$))/;

/** Returns the text, shortened with an ellipsis if it is wider than `width`. A dotted name first
 * loses its scopes, since most of a program's names start alike.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
export function fitText(context, text, width) {
  const scopes = DOTTED_SCOPES.exec(text)?.[0] ?? "";
  let rest = text;
  for (let at = 0; at < scopes.length && context.measureText(rest).width > width; ) {
    at = scopes.indexOf(".", at) + 1;
    rest = text.slice(at);
  }
  let shown = printable(rest.slice(0, Math.ceil(width / 2)));
  for (let size; shown && (size = context.measureText(shown).width) > width;) {
    const kept = Math.floor((shown.length * width) / size) - 2;
    shown = kept > 0 ? `${shown.slice(0, kept)}…` : "";
  }
  return shown;
}

/** @param {MouseEvent} event @param {string[]} lines an empty list hides the tooltip */
export function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines.map((line) => element("div", "", line.slice(0, 600))));
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  const below = event.clientY + 18;
  const fits = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${left}px`;
  tooltip.style.top = `${fits ? below : event.clientY - tooltip.offsetHeight - 8}px`;
}

/** Shows a notice until the next key press or click. @param {string} text */
export function showNotice(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = false;
}
