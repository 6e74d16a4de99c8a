// Spends its time at the end of deep recursions.
const { run, spin } = require("./witness.cjs");

function descend(depth) {
    if (depth === 0) return spin(100000);
    return descend(depth - 1) + 1;
}

function deep() {
    return descend(900);
}

function deeper() {
    return descend(3000);
}

run([deep, deeper]);
