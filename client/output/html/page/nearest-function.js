// Suggests the function that a misspelt name was meant to be. It counts edits as
// client/filter/nearest-word.c does.
import { isCode } from "./data.js";

const MAX_EDITS = 3;
const MAX_WORD_LENGTH = 128;

/** Counts the letters that were added, dropped, changed or swapped. Returns Infinity for too many.
 * @param {string} typed @param {string} word */
function countEdits(typed, word) {
  const longer = Math.max(typed.length, word.length);
  const allowed = Math.min(Math.floor(longer / 3), MAX_EDITS);
  if (longer > MAX_WORD_LENGTH || Math.abs(typed.length - word.length) > allowed) return Infinity;
  const rows = [Array.from({ length: word.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= typed.length; i++) {
    const [row, above] = [(rows[i] = [i]), rows[i - 1]];
    for (let j = 1; j <= word.length; j++) {
      const changed = above[j - 1] + Number(typed[i - 1] !== word[j - 1]);
      row[j] = Math.min(changed, above[j] + 1, row[j - 1] + 1);
      if (i > 1 && j > 1 && typed[i - 1] === word[j - 2] && typed[i - 2] === word[j - 1])
        row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
    }
  }
  const edits = rows[typed.length][word.length];
  return edits <= allowed ? edits : Infinity;
}

/** Returns a name's components, in lower case and without template arguments.
 * @param {string} name */
function componentsOf(name) {
  let [plain, depth] = ["", 0];
  for (const character of name.toLowerCase()) {
    if (character === "<" && (depth || /\w/.test(plain.at(-1) ?? ""))) depth++;
    else if (!depth) plain += character;
    else if (character === ">") depth--;
  }
  return plain.split(/[:./$]+/);
}

/** Returns the nearest function's name, or "" if none is near.
 * @param {import("./data.js").FunctionInfo[]} functions @param {string} step */
export function nearestFunction(functions, step) {
  const typed = componentsOf(step.replaceAll("*", ""));
  let [nearest, least] = ["", Infinity];
  for (const { name, plainName = name, spellings = [] } of functions.filter(isCode)) {
    for (const spelling of [plainName, ...spellings]) {
      const end = componentsOf(spelling).slice(-typed.length);
      const edits = countEdits(typed.join("."), end.join("."));
      if (edits < least) [nearest, least] = [name, edits];
    }
  }
  return nearest;
}
