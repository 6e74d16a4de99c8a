// Runs a program's workloads, and prints the stacks that Error.stack gives for them, as JSON.
// Every function of a workload must lead to spin(), and must do so in the first rounds.
const fs = require("node:fs");
const { fileURLToPath } = require("node:url");

const FIRST_ROUNDS = 4;
const WITNESSES_MAX = 1000;
const stacks = new Set();
let witnessesLeft = 0;

// Returns the name, file and line of the caller and of its callers, root first.
function errorStack() {
    const { prepareStackTrace, stackTraceLimit } = Error;
    Error.stackTraceLimit = Infinity;
    Error.prepareStackTrace = (_, sites) => sites;
    const sites = new Error().stack.slice(1).reverse();
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
    // A built-in function has no line. A function that awaits is listed, but is not on the stack.
    return sites
        .filter((site) => site.getLineNumber() && !site.isAsync())
        .filter((site) => !site.getFileName()?.startsWith("wasm:"))
        .map((site) => {
            const file = site.getFileName() || "<anonymous>";
            const path = file.startsWith("file:") ? fileURLToPath(file) : file;
            // Error.stack calls a function "eval" if it has no name and was made from a string.
            const name = site.getFunctionName()?.replace(/^eval$/, "");
            return [name || "(anonymous)", path, site.getLineNumber()];
        });
}

function recordStack() {
    witnessesLeft--;
    stacks.add(JSON.stringify(errorStack().slice(0, -1)));
}

function spin(count) {
    if (witnessesLeft > 0) recordStack();
    let sum = 0;
    for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
    return sum;
}

// Workloads count the thread's CPU time, so that a busy machine changes no figure.
function cpuSeconds() {
    return parseInt(fs.readFileSync("/proc/thread-self/schedstat", "latin1")) / 1e9;
}

function repeat(workload, rounds) {
    let result;
    for (let round = 0; round < rounds; round++) result = workload(round);
    return result;
}

// Gives profd the time to read what has been sampled, before the process ends.
function linger() {
    return new Promise((resolve) => setTimeout(resolve, 200));
}

// A workload that returns a promise is awaited now and then.
async function run(workloads, seconds = Number(process.argv[2])) {
    for (const workload of workloads) {
        const end = cpuSeconds() + seconds;
        let rounds = FIRST_ROUNDS;
        for (witnessesLeft = WITNESSES_MAX; cpuSeconds() < end; witnessesLeft = 0) {
            const start = performance.now();
            await new Promise((resolve) => setImmediate(() => resolve(repeat(workload, rounds))));
            if (performance.now() - start < 10) rounds *= 2;
        }
    }
    for (const stack of stacks) fs.writeSync(1, `${stack}\n`);
    stacks.clear();
    await linger();
}

module.exports = { cpuSeconds, errorStack, linger, run, spin };
