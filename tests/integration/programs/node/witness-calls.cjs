// Preloaded into any program, this writes the calls that Error.stack sees in it to calls.json. It
// looks at the stack now and then, when the program uses a Map.
const fs = require("node:fs");
const { errorStack } = require("./witness.cjs");

const USES_FOR_EACH_LOOK = 101;
const calls = new Set();
let uses = 0;

for (const method of ["get", "set"]) {
    const original = Map.prototype[method];
    Map.prototype[method] = function (key, value) {
        if (++uses % USES_FOR_EACH_LOOK === 0) {
            const stack = errorStack();
            for (let depth = 1; depth < stack.length - 1; depth++)
                calls.add(JSON.stringify([stack[depth - 1], stack[depth]]));
        }
        return original.call(this, key, value);
    };
}

process.on("exit", () => fs.writeFileSync("calls.json", [...calls].join("\n")));
