// Scores how closely typed text matches a function. This mirrors client/filter/function-query.c and
// signature.c, whose .h files give the rules.
import { shownAs } from "./data.js";
import { compileGlob } from "./glob.js";

/**
 * @typedef {import("./data.js").FunctionInfo} FunctionInfo
 * @typedef {{name: string, signature: string, place: string}} Parse one way to split the text
 */

export const NO_FIT = Infinity;
const [WHOLE, GLOB, WITHOUT_TEMPLATES, END, END_WITHOUT_TEMPLATES, NO_NAME] = [0, 1, 2, 3, 4, 5];
const SHORTENED = 6 * NO_NAME;
const ANY_CASE = 2 * SHORTENED;
const TOKENS = /\(anonymous namespace\)::|\w*::|\w+[.$](?=\w)|\w+|[^ ]/gsu;

/** Returns the index of the bracket that opens the one at `end`, or -1.
 * @param {string} text @param {number} end @param {string} brackets */
function opening(text, end, [open, close]) {
  for (let at = end, depth = 0; at >= 0; at--) {
    if (depth && text.startsWith("->", at - 1)) continue;
    depth += Number(text[at] === close) - Number(text[at] === open);
    if (!depth) return at;
  }
  return -1;
}

/** Removes spaces and namespaces, and rewrites "const T&" as "T const&".
 * @param {string} signature */
function normalize(signature) {
  let [plain, depth, constDepth] = ["", 0, -1];
  for (const [token] of signature.matchAll(TOKENS)) {
    if (/::$|\w[.$]$/.test(token)) continue;
    if (token === "const" && constDepth < 0 && "(,<".includes(plain.at(-1) ?? " ")) {
      constDepth = depth;
      continue;
    }
    if (depth === constDepth && "*&,)>".includes(token)) {
      if (depth || "*&".includes(token)) plain += "const";
      constDepth = -1;
    }
    depth += Number(token === "<") - Number(token === ">");
    plain += token;
  }
  return plain;
}

/** Returns the index just after the ">" that closes the template arguments around `at`.
 * @param {string} text @param {number} at */
function skipArguments(text, at) {
  for (let depth = 1; at < text.length && depth; at++)
    depth += Number(text[at] === "<") - Number(text[at] === ">");
  return at;
}

/** @param {string} typed @param {string} signature both normalized */
function signatureFits(typed, signature) {
  let right = 0;
  for (let left = 0; left < typed.length; ) {
    if (typed[left] === signature[right]) [left, right] = [left + 1, right + 1];
    else if (typed[left] === "<") left = skipArguments(typed, left + 1);
    else if (signature[right] === "<") right = skipArguments(signature, right + 1);
    else if (typed[left] === ">" && signature[right] === ",")
      [left, right] = [left + 1, skipArguments(signature, right + 1)];
    else return false;
  }
  return right === signature.length || (typed.endsWith(")") && !signature.includes(")", right));
}

/** @param {string} typed @param {string} name */
function fitEnd(typed, name) {
  let [right, skipped] = [name.length, false];
  for (let left = typed.length; left > 0; ) {
    if (typed[left - 1] === name[right - 1]) [left, right] = [left - 1, right - 1];
    else if (typed[left - 1] === " ") left--;
    else if (name[right - 1] === " ") right--;
    else if (name[right - 1] === ">") [right, skipped] = [opening(name, right - 1, "<>"), true];
    else return NO_NAME;
  }
  if (!right) return WITHOUT_TEMPLATES;
  const separators = typed.includes(".") ? ":./$" : ":./";
  if (!typed || !separators.includes(name[right - 1] ?? " ")) return NO_NAME;
  return skipped ? END_WITHOUT_TEMPLATES : END;
}

/** @param {string} typed @returns {(name: string, spellings?: string[]) => number} */
function compileName(typed) {
  const fitsGlob = compileGlob(typed);
  return (name, spellings = []) => {
    const fit = name === typed ? WHOLE : fitsGlob(name) ? GLOB : fitEnd(typed, name);
    return fit < NO_NAME ? fit : Math.min(fit, ...spellings.map((each) => fitEnd(typed, each)));
  };
}

/** @param {string | undefined} file @param {string} end */
function endsInFile(file, end) {
  return file === end || Boolean(file?.endsWith(`/${end}`));
}

/** @param {string} place " (twin.c:12)", " (0x1130)" or "" @param {FunctionInfo} info */
function fitsPlace(place, { name, file, line, address }) {
  if (name.endsWith(place)) return true;
  const text = place.slice(" (".length, -")".length);
  if (address && /^0x[\da-fA-F]+$/.test(text) && BigInt(text) === BigInt(address)) return true;
  const [, path, number] = /^(.*?)(?::(0*[1-9]\d*))?$/su.exec(text) ?? [];
  return endsInFile(file, path) && (!number || Number(number) === line);
}

/** @param {Parse} parse @returns {(info: FunctionInfo) => number} */
function compileParse({ name, signature, place }) {
  /** @type {Map<number, ReturnType<typeof compileName>>} */
  const tails = new Map();
  const tail = (/** @type {number} */ start) => {
    const test = tails.get(start) ?? compileName(name.slice(start));
    tails.set(start, test);
    return test;
  };
  const typed = normalize(signature);
  const typedModule = /^([^:]*):(?!:)/.exec(name)?.[1];
  const pieces = splitAtEllipses(typedModule ?? "");
  /** Returns the index after "MODULE:" if that names the function's module, or else 0.
   * @param {FunctionInfo} info */
  const skipModule = (info) => {
    if (name.startsWith(`${info.module}:`)) return info.module.length + 1;
    if (typedModule === undefined) return 0;
    const { module } = shownAs(info);
    const isInPath = info.isScript && endsInFile(info.file, typedModule);
    const fits = typedModule === module || isInPath || fitsShortened(pieces, module);
    return fits ? typedModule.length + 1 : 0;
  };
  return (info) => {
    const { plainName, shownName } = info;
    const fitFrom = (/** @type {number} */ start) =>
      Math.min(
        tail(start)(plainName ?? info.name, info.spellings),
        shownName && !plainName ? tail(start)(shownName) : NO_NAME,
      );
    const start = skipModule(info);
    const fit = Math.min(fitFrom(0), start ? fitFrom(start) : NO_NAME);
    if (fit === NO_NAME || !fitsPlace(place, info)) return NO_FIT;
    if (!signature || signature === info.signature) return 3 * fit;
    if (!info.signature) return 3 * (NO_NAME + fit);
    const own = normalize(info.signature);
    if (!signatureFits(typed, own)) return NO_FIT;
    return 3 * fit + (signatureFits(own, typed) ? 1 : 2);
  };
}

/** @param {string} text @param {string} place @returns {Parse[]} */
function splitSignature(text, place) {
  const end = text.lastIndexOf(")");
  const start = opening(text, end, "()");
  const whole = { name: text, signature: "", place };
  if (start <= 0 || text[start - 1] === " " || /^\.|[:>}]/.test(text.slice(end + 1)))
    return [whole];
  return [whole, { name: text.slice(0, start), signature: text.slice(start), place }];
}

/** @param {string} text */
function compileParses(text) {
  const start = text.endsWith(")") ? opening(text, text.length - 1, "()") - 1 : -1;
  const placed =
    text[start] === " " ? splitSignature(text.slice(0, start), text.slice(start)) : [];
  return [...splitSignature(text, ""), ...placed].map(compileParse);
}

/** @param {string} text */
function splitAtEllipses(text) {
  return text.split(text.includes("…") ? "…" : "..");
}

/** @param {string[]} pieces the text split at ellipses @param {string} label */
function fitsShortened(pieces, label) {
  if (pieces.length < 2 || !label.startsWith(pieces[0])) return false;
  let at = 0;
  for (const piece of pieces.slice(0, -1)) {
    at = label.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return label.slice(at).endsWith(pieces[pieces.length - 1]);
}

/** Whether the function may be from Fortran, Ada or Pascal.
 * @param {string} name @param {string | undefined} file */
function ignoresCase(name, file) {
  if (file) return /[.](f|for|ftn|fpp|f\d\d|ad[bs]|pas|pp|lpr|dpr|inc)$/i.test(file);
  return /^(?=[^a-z]*$|[^A-Z]*$).*([.]|::|_$)/.test(name);
}

/** @param {string} text */
function lowerAscii(text) {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** @param {string} typed in lower case @param {FunctionInfo} info */
function fitInAnyCase(typed, info) {
  const name = info.plainName ?? info.name;
  const end = name.length - Number(name.endsWith("_") && !typed.endsWith("_"));
  const start = end - typed.length;
  if (!typed || start < 0 || (start && !":.".includes(name[start - 1]))) return NO_FIT;
  const fits = lowerAscii(name.slice(start, end)) === typed && ignoresCase(name, info.file);
  return fits ? ANY_CASE + Number(start > 0) : NO_FIT;
}

/** @param {string} text @returns {(info: FunctionInfo) => number} 0 for the closest fit */
export function compileQuery(text) {
  const usual = compileParses(text);
  const inKernel = text.endsWith("_[k]") ? compileParses(text.slice(0, -"_[k]".length)) : usual;
  const pieces = splitAtEllipses(text);
  const lowered = lowerAscii(text);
  return (info) =>
    Math.min(
      fitInAnyCase(lowered, info),
      fitsShortened(pieces, shownAs(info).name) ? SHORTENED : NO_FIT,
      ...(info.kind === "kernel" ? inKernel : usual).map((fit) => fit(info)),
    );
}

/** @param {string} glob the text after "module:" @returns {(info: FunctionInfo) => number} */
export function compileModule(glob) {
  const [fitsGlob, fitsInAnyFolder] = [glob, `*/${glob}`].map(compileGlob);
  const pieces = splitAtEllipses(glob);
  const fits = (/** @type {FunctionInfo} */ { module, shownModule, isScript, file }) => {
    if (isScript && file && glob.includes("/"))
      return endsInFile(file, glob) || fitsGlob(file) || fitsInAnyFolder(file);
    return fitsGlob(module) || (!isScript && shownModule && fitsGlob(shownModule));
  };
  return (info) =>
    fits(info) ? 0 : fitsShortened(pieces, shownAs(info).module) ? SHORTENED : NO_FIT;
}
