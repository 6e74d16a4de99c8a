// Calls the addon that is its second argument, which calls back.
const { run, spin } = require("./witness.cjs");

const callBack = require(process.argv[3]);

function calledBack() {
    return spin(40000);
}

function callsAddon() {
    return callBack(calledBack);
}

run([callsAddon]);
