// Matches globs as glob_matches() in client/filter/function-query.c does, which uses fnmatch(3).

/** @typedef {(character: string) => boolean} CharacterTest */

/** @type {Record<string, RegExp>} */
const CHARACTER_CLASSES = {
  alpha: /\p{L}/u,
  digit: /[0-9]/,
  alnum: /[\p{L}0-9]/u,
  upper: /\p{Lu}/u,
  lower: /\p{Ll}/u,
  space: /\s/,
  blank: /[ \t]/,
  xdigit: /[0-9a-fA-F]/,
  punct: /[\p{P}\p{S}]/u,
  cntrl: /\p{Cc}/u,
  print: /\P{Cc}/u,
  graph: /[^\p{Cc}\s]/u,
};

/** One character between brackets: "[.a.]", "[=a=]", "\a" or "a". */
const MEMBER = String.raw`\[\.(.)\.\]|\[=(.)=\]|\\?(.)`;
/** One item between brackets: a class, a character, or a range of characters. */
const BRACKET_ITEM = new RegExp(
  String.raw`\[:([a-z]*):\]|(?:${MEMBER})(?:-(?!\])(?:${MEMBER}))?`,
  "suy",
);

/** Parses the bracket expression whose "[" is at `start`. Returns null if no "]" closes it.
 * @param {string} glob @param {number} start
 * @param {Set<number>} tried where earlier expressions had items. One that closed has been passed,
 *   so meeting one of these means that no "]" follows. Without it, "[[[[…" takes quadratic time.
 * @returns {{test: CharacterTest, end: number} | null} */
function parseBracket(glob, start, tried) {
  const isNegated = /[!^]/.test(glob[start + 1] ?? "");
  /** @type {((character: string) => boolean | undefined)[]} undefined for an unknown class */
  const items = [];
  let at = start + 1 + Number(isNegated);
  // A "]" in the first position is an ordinary member.
  for (; glob[at] !== "]" || !items.length; at = BRACKET_ITEM.lastIndex) {
    BRACKET_ITEM.lastIndex = at;
    const item = BRACKET_ITEM.exec(glob);
    if (!item || (items.length && tried.has(at))) return null;
    if (items.length) tried.add(at);
    const [, name, ...ends] = item;
    const [low, high = low] = ends.filter(Boolean);
    if (name === undefined) items.push((character) => character >= low && character <= high);
    else if (!Object.hasOwn(CHARACTER_CLASSES, name)) items.push(() => undefined);
    else items.push((character) => CHARACTER_CLASSES[name].test(character));
  }
  /** @type {CharacterTest} */
  const test = (character) => {
    const deciding = items.find((item) => item(character) !== false);
    return deciding ? Boolean(deciding(character)) && !isNegated : isNegated;
  };
  return { test, end: at + 1 };
}

/** Splits the glob into tokens. A run of "*" becomes null, and every other token becomes a function
 * that tests one character.
 * @param {string} glob */
function parseGlob(glob) {
  /** @type {(CharacterTest | null)[]} */
  const tokens = [];
  const tried = new Set();
  for (let at = 0; at < glob.length; ) {
    const bracket = glob[at] === "[" ? parseBracket(glob, at, tried) : null;
    // A backslash at the very end has no literal, and so matches nothing.
    const [text, literal] = /^\\?(.?)/su.exec(glob.slice(at, at + 3)) ?? [""];
    if (bracket) tokens.push(bracket.test);
    else if (text !== "*") tokens.push((character) => text === "?" || character === literal);
    else if (tokens.at(-1) !== null) tokens.push(null);
    at = bracket?.end ?? at + text.length;
  }
  return tokens;
}

/** Returns a test for `glob`. A name that equals the glob always matches. A glob that is just one
 * [...] group, such as "[kernel]", is literal. No RegExp is used, because a few stars could make
 * that exponentially slow.
 * @param {string} glob @returns {(name: string) => boolean} */
export function compileGlob(glob) {
  if (!/[*?[\\]/.test(glob) || /^\[[^\]]*\]$/.test(glob)) return (name) => name === glob;
  const tokens = parseGlob(glob);
  return (name) => {
    const characters = [...name];
    let token = 0;
    for (let at = 0, star = -1, resume = 0; at < characters.length; ) {
      if (tokens[token] === null) [star, resume] = [++token, at];
      else if (tokens[token]?.(characters[at])) [token, at] = [token + 1, at + 1];
      else if (star >= 0) [token, at] = [star, ++resume];
      else return name === glob;
    }
    return token + Number(tokens[token] === null) === tokens.length || name === glob;
  };
}
