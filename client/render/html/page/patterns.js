// Patterns as client/analysis/pattern.c reads them, so that a saved view means the same there.

/**
 * @typedef {import("./data.js").Callee} Callee
 * @typedef {{effect: string, text: string, colour: string}} Pattern
 * @typedef {{shown: Uint8Array, colour: Uint8Array, unmatched: Set<string>}} Verdicts by path
 */

export const COLOURS = ["", "cyan", "yellow", "green", "red", "magenta", "blue"];
const MAX_STEPS = 1024;
const MAX_PATTERN_BYTES = 65000;

/** @type {Record<string, string>} */
const CHARACTER_CLASSES = {
  alpha: "\\p{L}",
  digit: "0-9",
  alnum: "\\p{L}0-9",
  upper: "\\p{Lu}",
  lower: "\\p{Ll}",
  space: "\\s",
  blank: " \\t",
  xdigit: "0-9a-fA-F",
  punct: "!-\\/:-@\\[-`\\{-~",
  cntrl: "\\p{Cc}",
  print: "\\P{Cc}",
  graph: "!-~",
};

/** @param {string} body what stands between the brackets
 * @returns {(character: string) => boolean} */
function bracketTest(body) {
  const negated = /^[!^]/.test(body);
  const items = body.slice(Number(negated)).matchAll(/\[:(\w+):\]|\\?(.)(?:-\\?(.))?/gsu);
  const tests = [...items].map(
    ([, name, low, high]) =>
      (/** @type {string} */ character) =>
        name
          ? Object.hasOwn(CHARACTER_CLASSES, name) &&
            new RegExp(`[${CHARACTER_CLASSES[name]}]`, "u").test(character)
          : character >= low && character <= (high ?? low),
  );
  return (character) => tests.some((test) => test(character)) !== negated;
}

/** As fnmatch(3). A regular expression could take for ever over a few stars.
 * @param {string} glob @returns {(name: string) => boolean} */
function compileGlob(glob) {
  if (!/[*?[\\]/.test(glob) || /^\[[^\]]*\]$/.test(glob)) return (name) => name === glob;
  const parts = glob.matchAll(/\[([!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\])*)(?<!\[[!^]?)\]|\\?(.)/gsu);
  const tokens = [...parts].map(([whole, bracket, literal]) => {
    if (whole === "*") return null;
    if (bracket) return bracketTest(bracket);
    return (/** @type {string} */ character) => whole === "?" || character === literal;
  });
  return (name) => {
    const characters = [...name];
    let token = 0;
    for (let at = 0, star = -1, resume = 0; at < characters.length;) {
      if (tokens[token] === null) [star, resume] = [++token, at];
      else if (tokens[token]?.(characters[at])) [token, at] = [token + 1, at + 1];
      else if (star >= 0) [token, at] = [star, ++resume];
      else return name === glob;
    }
    return tokens.slice(token).every((each) => !each) || name === glob;
  };
}

/** @param {string} step @param {boolean} inPath @returns {(callee: Callee) => boolean} */
function compileStep(step, inPath) {
  /** @type {Map<number, (name: string) => boolean>} */
  const tails = new Map();
  const tail = (/** @type {number} */ start) => {
    const test = tails.get(start) ?? compileGlob(step.slice(start));
    tails.set(start, test);
    return test;
  };
  const inKernel = step.endsWith("_[k]") && compileGlob(step.slice(0, -"_[k]".length));
  const namesModule = /^module:(?!:)/.test(step);
  return ({ name, module, kind }) => {
    if (kind !== "user" && kind !== "kernel")
      return step === name && (kind !== "process" || inPath);
    if (namesModule) return tail("module:".length)(module);
    if (kind === "kernel" && inKernel) return inKernel(name);
    return tail(0)(name) || (step.startsWith(`${module}:`) && tail(module.length + 1)(name));
  };
}

/** @param {string} text */
function splitSteps(text) {
  return text.split(";").map((step) => step.replace(/^[ \t-\r]+|[ \t-\r]+$/g, ""));
}

/** Why profctl would refuse them, or "". @param {Pattern[]} patterns */
export function patternsProblem(patterns) {
  const steps = patterns.flatMap(({ text }) => splitSteps(text));
  if (steps.some((step) => !step || step === "module:"))
    return "The pattern lacks a name: give a glob, module:GLOB, or a path such as a;b.";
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
    const { name, module, kind } = functions[id];
    if (!module) return name;
    const glob = name
      .replace(/[*?[\\]|^m(?=odule:)/g, "\\$&")
      .replace(/;|^\s|\s$/g, "?")
      .replace(/\ufffd+/g, "*");
    const shared = functions.some(
      (other) => other.name === name && other.module && other.module !== module,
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
  const matches = steps.map((step) => {
    const test = compileStep(step, steps.length > 1);
    return Uint8Array.from(functions, (each) => Number(test(each)));
  });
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
