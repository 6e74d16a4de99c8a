// Draws a flame graph on a canvas, with the roots at the top. Only boxes that are wide enough to
// see are laid out.
import { shownAs } from "./data.js";
import { element, fitText, prepareCanvas, readPalette, showTooltip } from "./dom.js";
import { pathMatches } from "./search.js";

const BOX_HEIGHT = 20;
const MIN_BOX_WIDTH = 0.6;
const MIN_LABEL_WIDTH = 28;
const MIN_CURSOR_WIDTH = 3;
const MIN_MATCH_WIDTH = 60;

/**
 * @typedef {{path: number, left: number, width: number}} Box
 * @typedef {object} FlameOptions
 * @property {(path: number, palette: import("./dom.js").Palette) => string} fill
 * @property {(path: number) => string[]} describe
 * @property {(path: number) => string} [remark] follows the name in a box
 * @property {(path: number) => boolean} isColoured true if the box's colour has a meaning that a
 *   search must not fade
 */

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
  /** The paths of the view's zoom and selection. */
  zoom = 0;
  cursor = 0;
  /** Saved here because an element loses its scroll position while another screen is shown. */
  #scrollTop = 0;
  /** @type {Box[][]} by depth, from the left */
  levels = [];
  /** @type {Float64Array} */
  #total = new Float64Array(1);
  /** @type {Uint8Array | null} */
  #found = null;
  #canvas = document.createElement("canvas");
  #extent = element("div", "", this.#canvas);

  /** @param {import("./shell.js").Shell} shell @param {import("./data.js").PathTree} tree
   * @param {FlameOptions} options */
  constructor(shell, tree, options) {
    this.shell = shell;
    this.tree = tree;
    this.options = options;
    this.root = element("div", "flame", this.#extent);
    this.root.tabIndex = 0;
    this.root.role = "application";
    this.root.ariaLabel = "Flame graph: arrow keys move, Enter zooms in, Escape zooms out";
    this.root.addEventListener("scroll", () => {
      this.#scrollTop = this.root.scrollTop;
      this.#draw();
    });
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
    new ResizeObserver(() => {
      this.#layOut();
      this.#draw();
    }).observe(this.root);
  }

  /** @param {Float64Array} total by path @param {Uint8Array | null} found by function */
  show(total, found) {
    this.#total = total;
    this.#found = found;
    const { tree, cursor: earlier } = this;
    const { zoom, selection } = this.shell.view;
    this.zoom = tree.follow(zoom, total);
    this.cursor = tree.find(selection, total, this.zoom);
    // A selection from another screen may lie beside the zoom, which then widens to show it.
    while (!tree.holds(this.zoom, this.cursor) && !tree.holds(this.cursor, this.zoom))
      this.zoom = tree.parent[this.zoom];
    this.#layOut();
    this.root.scrollTop = this.#scrollTop;
    if (this.cursor && this.cursor !== earlier) this.#reveal(2);
    this.#draw();
  }

  /** @param {number} path */
  zoomTo(path) {
    this.shell.change({ zoom: this.tree.steps(path) });
  }

  /** @returns {import("./shell.js").Highlight | null} */
  highlighted() {
    const { tree, cursor } = this;
    return cursor ? { id: tree.functionId[cursor], steps: tree.steps(cursor) } : null;
  }

  matches() {
    const { tree } = this;
    const total = this.#total;
    return pathMatches(tree, total, this.#found, this.cursor, (path) => {
      // Zooms in just so far that the match is wide enough to read.
      const most = (total[path] * this.root.clientWidth) / MIN_MATCH_WIDTH;
      let zoom = path;
      while (zoom && total[tree.parent[zoom]] <= most) zoom = tree.parent[zoom];
      this.shell.adjust({ selection: tree.steps(path), zoom: tree.steps(zoom) });
      this.shell.show();
    });
  }

  /** @param {number} margin how many levels to show around the cursor */
  #reveal(margin) {
    const top = this.tree.depth[this.cursor] * BOX_HEIGHT;
    const lowest = top + (1 + margin) * BOX_HEIGHT - this.root.clientHeight;
    const highest = top - margin * BOX_HEIGHT;
    this.root.scrollTop = Math.max(Math.min(this.root.scrollTop, highest), lowest);
    this.#scrollTop = this.root.scrollTop;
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
          const isShown = size >= MIN_BOX_WIDTH || tree.holds(path, this.cursor);
          return isShown ? [{ path, left: right - size, width: size }] : [];
        });
      });
    }
    this.#extent.style.height = `${this.levels.length * BOX_HEIGHT}px`;
  }

  #draw() {
    const { clientWidth, clientHeight, scrollTop } = this.root;
    if (!clientWidth) return;
    const height = Math.min(clientHeight, this.levels.length * BOX_HEIGHT);
    const context = prepareCanvas(this.#canvas, clientWidth, height);
    const palette = readPalette();
    const last = Math.min(this.levels.length, Math.ceil((scrollTop + height) / BOX_HEIGHT));
    for (let depth = Math.floor(scrollTop / BOX_HEIGHT); depth < last; depth++)
      for (const box of this.levels[depth])
        this.#drawBox(context, palette, box, depth * BOX_HEIGHT - scrollTop);
    const depth = this.tree.depth[this.cursor];
    const box = this.cursor ? this.levels[depth]?.find(({ path }) => path === this.cursor) : null;
    if (!box) return;
    const width = Math.max(box.width - 3, MIN_CURSOR_WIDTH);
    const left = Math.min(box.left + 1, clientWidth - width - 1);
    context.strokeStyle = palette("text");
    context.lineWidth = 2;
    context.strokeRect(left, depth * BOX_HEIGHT - scrollTop + 1, width, BOX_HEIGHT - 3);
  }

  /** @param {CanvasRenderingContext2D} context @param {import("./dom.js").Palette} palette
   * @param {Box} box @param {number} top */
  #drawBox(context, palette, { path, left, width }, top) {
    const isFound = this.#found?.[this.tree.functionId[path]];
    const isFaded = this.#found
      ? !isFound && !this.options.isColoured(path)
      : this.tree.depth[path] < this.tree.depth[this.zoom];
    context.globalAlpha = isFaded ? 0.45 : 1;
    context.fillStyle = this.options.fill(path, palette);
    if (width < MIN_LABEL_WIDTH) {
      context.fillRect(left, top, width > 2 ? width - 1 : width, BOX_HEIGHT - 1);
    } else {
      context.beginPath();
      context.roundRect(left, top, width - 1, BOX_HEIGHT - 1, 3);
      context.fill();
    }
    context.globalAlpha = 1;
    context.fillStyle = palette("match");
    if (isFound) context.fillRect(left, top + BOX_HEIGHT - 4, Math.max(width - 1, 1), 3);
    if (width < MIN_LABEL_WIDTH) return;
    context.fillStyle = palette(isFaded ? "text" : "box-text");
    const { name } = shownAs(this.tree.functionAt(path));
    const remark = this.options.remark?.(path);
    const text = fitText(context, remark ? `${name} · ${remark}` : name, width - 9);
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
    this.#reveal(0);
    this.#draw();
    this.shell.adjust({ selection: this.tree.steps(box.path), zoom: this.tree.steps(this.zoom) });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { parent, depth } = this.tree;
    // If a filter has removed the selection, the keys go on from what is left of its path.
    const cursor = this.cursor || this.tree.follow(this.shell.view.selection, this.#total);
    const [above, level, below] = [-1, 0, 1].map((step) => this.levels[depth[cursor] + step] ?? []);
    const place = level.findIndex(({ path }) => path === cursor);
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.#moveTo(above.find(({ path }) => path === parent[cursor]) ?? above[0]),
      ArrowDown: () => this.#moveTo(below.find(({ path }) => parent[path] === cursor)),
      ArrowLeft: () => this.#moveTo(level[place - 1]),
      ArrowRight: () => this.#moveTo(level[place + 1]),
      Enter: () => this.cursor && this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(0),
    };
    if (!(event.key in actions) || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }
}
