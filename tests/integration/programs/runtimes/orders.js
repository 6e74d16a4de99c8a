// Spends its time in compiled JavaScript, and in native code that this calls.
function price(order) {
  let total = 0;
  for (let step = 0; step < 20000; step++) total += Math.sqrt(step * order);
  return total;
}

function encode(order) {
  return JSON.stringify(Array.from({ length: 200 }, (_, line) => ({ order, line }))).length;
}

function serve() {
  let total = 0;
  for (let order = 0; process.cpuUsage().user < 1.5e6; order++) total += price(order) + encode(order);
  return total;
}

serve();
