// Formats numbers and names for display.

const oneDecimal = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});

/** @param {number} ns */
export function milliseconds(ns) {
  return oneDecimal.format(ns / 1e6);
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return `${oneDecimal.format(whole ? (100 * part) / whole : 0)}%`;
}

/** @param {number} ns */
export function duration(ns) {
  /** @type {[number, string][]} */
  const units = [
    [86400e9, "d"],
    [3600e9, "h"],
    [60e9, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ];
  const [size, unit] = units.find(([each]) => Math.abs(ns) >= each) ?? [1, "ns"];
  return ns ? `${Number((ns / size).toPrecision(3))} ${unit}` : "0";
}

/** Formats a time since the start of the report, to the millisecond. @param {number} ns */
export function offset(ns) {
  return `${(ns / 1e9).toFixed(3)} s`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Replaces control characters and direction overrides, which could disguise the text around them.
 * @param {string} text */
export function printable(text) {
  return text.replace(/(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, "\ufffd");
}
