// Calls the addon that is its second argument, which spins and then calls back.
const { run, spin } = require("./witness.cjs");

const callBack = require(process.argv[3]);

function mostlyInAddon() {
    return callBack(() => spin(1));
}

function mostlyInCallback() {
    return callBack(() => spin(1000000));
}

run([mostlyInAddon, mostlyInCallback]);
