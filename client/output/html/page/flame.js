// Draws a flame graph on a canvas, with the roots at the top. Only boxes that are wide enough to
// see are laid out.
import { shownAs } from "./data.js";
import { element, fitText, prepareCanvas, readPalette, showTooltip } from "./dom.js";
import { compileQuery, NO_FIT } from "./function-query.js";

const BOX_HEIGHT = 20;
const MIN_BOX_WIDTH = 0.6;
const MIN_LABEL_WIDTH = 28;

/**
 * @typedef {{path: number, left: number, width: number}} Box
 * @typedef {object} FlameOptions
 * @property {(path: number, palette: import("./dom.js").Palette) => string} fill
 * @property {(path: number) => string[]} describe
 * @property {(path: number) => void} [select]
 * @property {() => void} zoomed
 */

/** Returns 1 for each function id that matches the search, or null if the search is empty.
 * @param {import("./data.js").FunctionInfo[]} functions @param {string} search */
export function searchFunctions(functions, search) {
  const query = search.trim().toLowerCase();
  if (!query) return null;
  const fit = compileQuery(search.trim());
  return Uint8Array.from(functions.map(shownAs), ({ name, module }, id) =>
    Number(
      id > 0 && (`${name}\n${module}`.toLowerCase().includes(query) || fit(functions[id]) < NO_FIT),
    ),
  );
}

/** Returns the time of the stacks that hold any function in `found`.
 * @param {import("./data.js").PathTree} tree @param {Float64Array} total
 * @param {Uint8Array} found */
export function timeThrough(tree, total, found) {
  let time = 0;
  for (let path = 1; path < tree.count;) {
    if (found[tree.functionId[path]]) time += total[path];
    path = found[tree.functionId[path]] || !total[path] ? tree.end[path] : path + 1;
  }
  return time;
}

export class Flame {
  zoom = 0;
  cursor = 0;
  /** @type {Box[][]} by depth, from the left */
  levels = [];
  /** @type {Float64Array} */
  #total = new Float64Array(1);
  /** @type {Uint8Array | null} */
  #found = null;
  /** @type {Int32Array | null} */
  #parents = null;
  #canvas = document.createElement("canvas");
  #extent = element("div", "", this.#canvas);

  /** @param {import("./data.js").PathTree} tree @param {FlameOptions} options */
  constructor(tree, options) {
    this.tree = tree;
    this.options = options;
    this.root = element("div", "flame", this.#extent);
    this.root.tabIndex = 0;
    this.root.role = "application";
    this.root.ariaLabel = "Flame graph: arrow keys move, Enter zooms in, Escape zooms out";
    this.root.addEventListener("scroll", () => this.#draw());
    this.root.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("mousemove", (event) => {
      const box = this.#boxAt(event);
      showTooltip(event, box ? options.describe(box.path) : []);
    });
    this.#canvas.addEventListener("mouseleave", (event) => showTooltip(event, []));
    this.#canvas.addEventListener("click", (event) => this.#moveTo(this.#boxAt(event)));
    this.#canvas.addEventListener("dblclick", (event) =>
      this.zoomTo(this.#boxAt(event)?.path ?? 0),
    );
    new ResizeObserver(() => this.#layOut()).observe(this.root);
  }

  /** @param {Float64Array} total by path @param {Uint8Array | null} found by function */
  show(total, found) {
    this.#total = total;
    this.#found = found;
    // A skip numbers the paths anew.
    if (this.#parents !== this.tree.parent) this.zoom = this.cursor = 0;
    this.#parents = this.tree.parent;
    while (this.zoom && !total[this.zoom]) this.zoom = this.tree.parent[this.zoom];
    while (this.cursor && !total[this.cursor]) this.cursor = this.tree.parent[this.cursor];
    this.#layOut();
  }

  /** @param {number} path */
  zoomTo(path) {
    this.zoom = path;
    this.#layOut();
    this.options.zoomed();
  }

  #layOut() {
    const { tree, zoom } = this;
    const width = this.root.clientWidth;
    if (!width) return;
    const scale = width / this.#total[zoom];
    this.levels = [[{ path: 0, left: 0, width }]];
    for (let path = zoom; path; path = tree.parent[path])
      this.levels[tree.depth[path]] = [{ path, left: 0, width }];
    for (let level = this.levels[tree.depth[zoom]]; level.length; this.levels.push(level)) {
      level = level.flatMap((box) => {
        let right = box.left;
        return tree.children(box.path, this.#total).flatMap((path) => {
          const size = this.#total[path] * scale;
          right += size;
          return size < MIN_BOX_WIDTH ? [] : [{ path, left: right - size, width: size }];
        });
      });
    }
    this.#extent.style.height = `${this.levels.length * BOX_HEIGHT}px`;
    this.#draw();
  }

  #draw() {
    const { clientWidth, clientHeight, scrollTop } = this.root;
    const height = Math.min(clientHeight, this.levels.length * BOX_HEIGHT);
    const context = prepareCanvas(this.#canvas, clientWidth, height);
    const palette = readPalette();
    const last = Math.min(this.levels.length, Math.ceil((scrollTop + height) / BOX_HEIGHT));
    for (let depth = Math.floor(scrollTop / BOX_HEIGHT); depth < last; depth++)
      for (const box of this.levels[depth])
        this.#drawBox(context, palette, box, depth * BOX_HEIGHT - scrollTop);
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./dom.js").Palette} palette
   * @param {Box} box @param {number} top */
  #drawBox(context, palette, { path, left, width }, top) {
    const dimmed = this.#found && !this.#found[this.tree.functionId[path]];
    context.globalAlpha = this.tree.depth[path] < this.tree.depth[this.zoom] ? 0.55 : 1;
    context.fillStyle = dimmed ? palette("dimmed") : this.options.fill(path, palette);
    if (width < MIN_LABEL_WIDTH) {
      context.fillRect(left, top, width > 2 ? width - 1 : width, BOX_HEIGHT - 1);
    } else {
      context.beginPath();
      context.roundRect(left, top, width - 1, BOX_HEIGHT - 1, 3);
      context.fill();
    }
    context.globalAlpha = 1;
    if (path && path === this.cursor) {
      context.strokeStyle = palette("text");
      context.lineWidth = 2;
      context.strokeRect(left + 1, top + 1, Math.max(width - 3, 1), BOX_HEIGHT - 3);
    }
    if (width < MIN_LABEL_WIDTH) return;
    context.fillStyle = palette(dimmed ? "muted" : "box-text");
    const text = fitText(context, shownAs(this.tree.functionAt(path)).name, width - 9);
    context.fillText(text, left + 5, top + BOX_HEIGHT / 2);
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const level = this.levels[Math.floor((offsetY + this.root.scrollTop) / BOX_HEIGHT)];
    return level?.find(({ left, width }) => offsetX >= left && offsetX < left + width);
  }

  /** @param {Box | undefined} box */
  #moveTo(box) {
    if (!box) return;
    this.cursor = box.path;
    const top = this.tree.depth[box.path] * BOX_HEIGHT;
    const lowest = top + BOX_HEIGHT - this.root.clientHeight;
    this.root.scrollTop = Math.min(top, Math.max(this.root.scrollTop, lowest));
    this.#draw();
    this.options.select?.(box.path);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { parent, depth } = this.tree;
    const { cursor } = this;
    const [above, level, below] = [-1, 0, 1].map((step) => this.levels[depth[cursor] + step] ?? []);
    const place = level.findIndex(({ path }) => path === cursor);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.#moveTo(above.find(({ path }) => path === parent[cursor]) ?? above[0]),
      ArrowDown: () => this.#moveTo(below.find(({ path }) => parent[path] === cursor)),
      ArrowLeft: () => this.#moveTo(level[place - 1]),
      ArrowRight: () => this.#moveTo(level[place + 1]),
      Enter: () => this.zoomTo(cursor),
      Escape: () => this.zoomTo(0),
    };
    if (!(event.key in actions) || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}
