// Small functions that the optimizing compilers inline, a loop that is replaced while it runs, and
// functions that are deoptimized while they are on the stack. It needs --allow-natives-syntax.
/* eslint-disable no-new-func */
const { run, spin } = require("./witness.cjs");

function native(name) {
    return new Function("spin", "target", `spin(1); %${name}(target)`).bind(null, spin);
}
const deoptimize = native("DeoptimizeFunction");

function callee(count) {
    return spin(count);
}
native("NeverOptimizeFunction")(callee);

function innermost(count) {
    return callee(count) + 1;
}

function middle(count) {
    const first = innermost(count);
    return first ^ innermost(count + 1);
}

function inlining() {
    return middle(40) & 1;
}

function longLoop(round) {
    let sum = 0;
    for (let i = 0; i < (round < 4 ? 1 : 1000000); i++) {
        sum ^= innermost(10);
    }
    return sum;
}

function replaced(round) {
    // Code that is thrown away before each call can only be entered in the middle of its loop.
    deoptimize(longLoop);
    return longLoop(round);
}

function saboteur(round) {
    if (round % 1024 !== 3) return spin(10);
    deoptimize(victim);
    deoptimize(deoptimized);
    return spin(300000);
}
native("NeverOptimizeFunction")(saboteur);

function inlinedInVictim(round) {
    return saboteur(round) + 1;
}

function victim(round) {
    return inlinedInVictim(round) & 1;
}

function deoptimized(round) {
    return victim(round);
}

run([inlining, replaced, deoptimized]);
