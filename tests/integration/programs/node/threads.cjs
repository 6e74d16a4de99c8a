// Each thread numbers its scripts by itself. Here each has a script of the same number and length,
// whose function has another name.
const vm = require("node:vm");
const { Worker, isMainThread, workerData } = require("node:worker_threads");
const { run, spin } = require("./witness.cjs");

if (isMainThread) {
    for (const number of [1, 2, 3])
        new Worker(__filename, { workerData: number, argv: process.argv.slice(2) });
} else {
    const source = `(spin) => function task${workerData}() { return spin(100); }`;
    const options = { filename: `thread${workerData}.vm`, lineOffset: workerData };
    run([vm.runInThisContext(source, options)(spin)]);
}
