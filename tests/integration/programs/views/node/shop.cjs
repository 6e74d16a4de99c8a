// A shop for profctl's views: anonymous functions, inlining, built-ins, garbage and node's own work.
const crypto = require("crypto");
const path = require("path");
const vm = require("vm");
const zlib = require("zlib");
const { add } = require("./tax.cjs");

function price(seed) {
  for (let i = 1; i < 9999; i++)
    seed = add(seed, i); // hot
  return seed;
}

function repeat(milliseconds, work) {
  const used = () => process.cpuUsage().user + process.cpuUsage().system;
  for (const end = used() + 1000 * milliseconds; used() < end; )
    for (let i = 0; i < 9; i++) work(i);
}

const rows = Array.from({ length: 3000 }, (_, i) => ({ id: (i * 7919) % 3001, name: `row ${i}` }));
const text = JSON.stringify(rows);
let kept = [];

repeat(500, price);
repeat(150, () => JSON.parse(text));
repeat(150, () =>
  rows.slice().sort((left, right) => left.id - right.id));
repeat(150, () => /(\w+ )+\d+x/.test(text));
repeat(150, () => zlib.deflateSync(text));
repeat(150, () => crypto.pbkdf2Sync("a", "b", 999, 32, "sha256"));
repeat(150, () => path.normalize("a/../b/".repeat(999)));
repeat(150, vm.compileFunction("let sum = 0; for (let i = 1; i < 99999; i++) sum += sum % i; return sum"));
repeat(300, () => (kept = kept.length > 99 ? [] : [...kept, rows.map((row) => ({ row }))]));
if (process.argv[2]) {
  console.log("done");
  process.stdin.resume();
}
