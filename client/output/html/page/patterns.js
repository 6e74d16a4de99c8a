// Patterns as client/filter/pattern.c reads them, so that a saved view means the same there.
import { compileQuery, NO_FIT } from "./function-query.js";
import { compileGlob } from "./glob.js";

/**
 * @typedef {import("./data.js").Callee} Callee
 * @typedef {{effect: string, text: string, colour: string}} Pattern
 * @typedef {{shown: Uint8Array, colour: Uint8Array, unmatched: Set<string>}} Verdicts by path
 */

export const COLOURS = ["", "cyan", "yellow", "green", "red", "magenta", "blue"];
const MAX_STEPS = 1024;
const MAX_PATTERN_BYTES = 65000;

/** @param {string} step @param {boolean} inPath @returns {(callee: Callee) => number} its fit */
function compileStep(step, inPath) {
  const fitModule = /^module:(?!:)/.test(step) && compileGlob(step.slice("module:".length));
  const fitCode = compileQuery(step);
  return (callee) => {
    if (!isCode(callee))
      return step === callee.name && (callee.kind !== "process" || inPath) ? 0 : NO_FIT;
    if (fitModule) return fitModule(callee.module) ? 0 : NO_FIT;
    return fitCode(callee);
  };
}

/** @param {Callee} callee */
function isCode({ kind }) {
  return kind === "user" || kind === "kernel";
}

/** For each function, whether the step means it: none fits the step more closely.
 * @param {Callee[]} functions @param {string} step @param {boolean} inPath */
function matchStep(functions, step, inPath) {
  const fits = functions.map(compileStep(step, inPath));
  const closest = fits.reduce(
    (least, fit, id) => (isCode(functions[id]) ? Math.min(least, fit) : least),
    NO_FIT,
  );
  return Uint8Array.from(fits, (fit) => Number(fit !== NO_FIT && fit <= closest));
}

/** @param {string} text */
function splitSteps(text) {
  return text.split(";").map((step) => step.replace(/^[ \t-\r]+|[ \t-\r]+$/g, ""));
}

/** Why profctl would refuse them, or "". @param {Pattern[]} patterns */
export function patternsProblem(patterns) {
  const steps = patterns.flatMap(({ text }) => splitSteps(text));
  if (steps.some((step) => !step || step === "module:"))
    return "The pattern lacks a name: give a function, module:GLOB, or a path such as a;b.";
  if (steps.length > MAX_STEPS)
    return `The patterns have over ${MAX_STEPS} names: remove some, or choose a function.`;
  if (patterns.some(({ text }) => new TextEncoder().encode(text).length > MAX_PATTERN_BYTES))
    return "The pattern is too long: shorten it with *.";
  return "";
}

/** The patterns that together name a run of calls. A process takes no glob, so one with a name that
 * cannot be typed is left out.
 * @param {Callee[]} functions @param {number[]} calls */
export function spellSteps(functions, calls) {
  const steps = calls.filter(
    (id) => functions[id].kind !== "process" || !/[;\ufffd]|^\s|\s$/.test(functions[id].name),
  );
  if (!steps.length) return [];
  const texts = steps.map((id) => {
    const { name, plainName = name, module, kind } = functions[id];
    if (!module) return name;
    const distinction = name.slice(plainName.length).replace(/.*[;\ufffd].*/su, "");
    const escaped = plainName
      .replace(/[*?[\\]|^m(?=odule:)/g, "\\$&")
      .replace(/;|^\s|\s$/g, "?")
      .replace(/\ufffd+/g, "*");
    const glob = escaped + distinction;
    const shared = functions.some(
      (other) =>
        (other.plainName ?? other.name) === plainName && other.module && other.module !== module,
    );
    if (kind === "kernel" && shared) return `${glob}_[k]`;
    return shared && !/[;\ufffd]/.test(module) ? `${module}:${glob}` : glob;
  });
  if (steps.length === 1 && functions[steps[0]].kind === "process")
    return [`${texts[0]};*`, `${texts[0]};[incomplete]`];
  return [texts.join(";")];
}

/** @param {import("./data.js").PathTree} tree @param {string} text
 * @param {(path: number) => void} visit gets each path at which the pattern ends */
function findEnds({ functions, callee, parent, count }, text, visit) {
  const steps = splitSteps(text);
  const matches = steps.map((step) => matchStep(functions, step, steps.length > 1));
  const last = matches[steps.length - 1];
  for (let path = 1; path < count; path++) {
    if (!last[callee[path]]) continue;
    let step = steps.length - 2;
    for (let at = parent[path]; step >= 0 && at && matches[step][callee[at]]; at = parent[at])
      step--;
    if (step < 0) visit(path);
  }
}

/** @param {import("./data.js").PathTree} tree @param {Pattern[]} patterns @returns {Verdicts} */
export function judgePaths(tree, patterns) {
  const [FOCUSED, HIDDEN] = [1, 2];
  const wanted = patterns.some(({ effect }) => effect === "focus") ? FOCUSED : 0;
  const passed = new Uint8Array(tree.count);
  const colour = new Uint8Array(tree.count);
  const shown = new Uint8Array(tree.count).fill(1);
  const unmatched = new Set(patterns.map(({ text }) => text));
  for (const pattern of patterns) {
    let found = false;
    findEnds(tree, pattern.text, (path) => {
      found = true;
      if (pattern.effect === "highlight") colour[path] = COLOURS.indexOf(pattern.colour);
      else passed[path] |= pattern.effect === "hide" ? HIDDEN : FOCUSED;
    });
    if (found) unmatched.delete(pattern.text);
  }
  for (let path = 1; patterns.length && path < tree.count; path++) {
    passed[path] |= passed[tree.parent[path]];
    colour[path] ||= colour[tree.parent[path]];
    shown[path] = passed[path] === wanted ? 1 : 0;
  }
  return { shown, colour, unmatched };
}
