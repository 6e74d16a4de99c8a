// One thread sleeps throughout. The other waits for each line of input, and then works.
const fs = require("fs");
const { Worker, isMainThread } = require("worker_threads");

function hibernate() {
  fs.writeSync(1, "ready\n");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

function listen() {
  return fs.readSync(0, Buffer.alloc(1)) > 0;
}

function privateWork() {
  let total = 0;
  for (const end = process.cpuUsage().user + 300000; process.cpuUsage().user < end; )
    for (let step = 0; step < 100000; step++) total += step;
  return total;
}

function main() {
  while (listen()) {
    privateWork();
    fs.writeSync(1, "done\n");
  }
  process.exit();
}

if (isMainThread) new Worker(__filename).on("online", main);
else hibernate();
