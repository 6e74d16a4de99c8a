// Globs as fnmatch(3) reads them.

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

/** A regular expression could take for ever over a few stars.
 * @param {string} glob @returns {(name: string) => boolean} */
export function compileGlob(glob) {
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
