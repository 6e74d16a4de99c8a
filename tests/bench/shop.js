// An HTTP service that sends itself requests. With the arguments DEPTH and SECONDS, it is spinner.c
// below that many calls instead, for each line of its input.
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { runInThisContext } from "node:vm";

const GAP_MIN_NS = 1500;

function invoice(order) {
  const totals = new Map();
  for (const { item, count, price } of JSON.parse(order)) {
    const name = /^item(\d+)$/.exec(item)[1];
    totals.set(name, (totals.get(name) ?? 0) + count * price);
  }
  const sorted = [...totals].sort((left, right) => right[1] - left[1]);
  return sorted.map(([name, total]) => `<li>${name}: ${total.toFixed(2)}`).join("\n");
}

async function handle(request, response) {
  const page = invoice(await text(request));
  response.setHeader("ETag", createHash("sha1").update(page).digest("hex"));
  response.end(page);
}

function order(number) {
  const line = (_, index) => ({ item: `item${(index * number) % 97}`, count: index % 7, price: index / 8 });
  return JSON.stringify(Array.from({ length: 300 }, line));
}

async function serve() {
  const server = http.createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const agent = new http.Agent({ keepAlive: true });
  const options = { host: "127.0.0.1", port: server.address().port, method: "POST", agent };
  for (let number = 1; ; number = (number % 1000) + 1) {
    const [response] = await once(http.request(options).end(order(number)), "response");
    await text(response);
  }
}

function spin(seconds) {
  const gaps = [];
  for (let last = performance.now(), end = last + seconds * 1000; last < end; ) {
    const gap = performance.now() - last;
    if (gap * 1e6 >= GAP_MIN_NS) gaps.push(Math.round(gap * 1e6));
    last += gap;
  }
  return gaps;
}

console.log("ready");
const [depth, seconds] = process.argv.slice(2).map(Number);
// Each function has a script of its own, so that a profiler can reuse nothing from the frame before.
let outermost = spin;
for (let level = 1; level < depth; level++)
  outermost = runInThisContext(`(callee) => function spin(seconds) { return callee(seconds); } // ${level}`)(outermost);
if (depth) process.stdin.on("data", () => console.log(JSON.stringify(outermost(seconds))));
else await serve();
