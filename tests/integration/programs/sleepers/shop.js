// Takes orders until the JIT has compiled that code. The last order waits 2 s.
const till = new Int32Array(new SharedArrayBuffer(4));

function takeOrder(order) {
  till[0] = order;
  if (order % 100000 === 0) Atomics.wait(till, 0, order, order ? 1 : 2000);
}

function serve(order) {
  takeOrder(order);
}

function main() {
  for (let order = 5000000; order >= 0; order--) serve(order);
}

main();
