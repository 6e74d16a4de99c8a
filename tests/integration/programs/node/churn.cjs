// Makes and drops functions of one shape under new names, and forces collections, so that new
// functions and code take the places of old ones. All names, files and lines of one generation
// carry its number. It needs --expose-gc, --allow-natives-syntax and --min-inlining-frequency=0.
/* eslint-disable no-new-func */
const vm = require("node:vm");
const { cpuSeconds, linger } = require("./witness.cjs");

const prepare = new Function("target", "%PrepareFunctionForOptimization(target)");
const optimize = new Function("target", "%OptimizeFunctionOnNextCall(target)");
const neverOptimize = new Function("target", "%NeverOptimizeFunction(target)");
const reset = new Function("target", "%DeoptimizeFunction(target); %ClearFunctionFeedback(target)");

// Each function has a script of its own, so that inlined functions are of other scripts.
function compile(name, serial, body, next) {
    const source = `return function ${name}${serial}(count) {\n${body}\n};`;
    const options = { filename: `${name}${serial}.vm`, lineOffset: serial };
    return vm.compileFunction(source, ["next"], options)(next);
}

// This function outlives the generations. It is optimized again and again, often at an address that
// it has had before, with other functions inlined.
function host(count, guest) {
    return guest(count) & 1;
}

function generation(serial, isHosted) {
    const loop = "let sum = 0; while (count--) sum = (sum * 31 + count) | 0; return sum;";
    const inner = compile("inner", serial, loop);
    const middle = compile("middle", serial, "return next(count) + 1;", inner);
    const outer = compile("outer", serial, "return next(count) & 1;", middle);
    const entry = isHosted ? host : outer;
    reset(host);
    neverOptimize(inner);
    for (const each of [middle, outer, host]) prepare(each);
    for (let round = 0; round < 20; round++) {
        if (round === 10) optimize(entry);
        entry(round < 5 ? 10000 : 30000, outer);
    }
}

neverOptimize(generation);
console.log("started");
for (let serial = 100000; cpuSeconds() < Number(process.argv[2]); serial++) {
    generation(serial, serial % 16 < 12);
    if (serial % 4 === 0) globalThis.gc();
}
linger();
