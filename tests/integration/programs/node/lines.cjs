// Spends known shares of its time on two lines that call nothing.
const { run, spin } = require("./witness.cjs");

function twoLoops() {
    let sum = spin(1);
    for (let i = 0; i < 30000; i++) sum = (sum * 31 + i) & 0xffff; // three quarters
    for (let i = 0; i < 10000; i++) sum = (sum * 31 + i) & 0xffff; // one quarter
    return sum;
}

run([twoLoops]);
