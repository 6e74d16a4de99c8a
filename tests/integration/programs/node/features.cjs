// Has a workload for each kind of function and call.
/* eslint-disable no-eval, no-new-func */
const vm = require("node:vm");
const { run, spin } = require("./witness.cjs");

class Shape {
    #sides = spin(50);
    constructor() {
        this.area = spin(50);
    }
    get size() {
        return this.#measure() + this.#sides;
    }
    set size(value) {
        this.area = value + spin(50);
    }
    #measure() {
        return spin(50);
    }
    static create() {
        return new Square();
    }
}

class Square extends Shape {
    constructor() {
        super();
        this.side = spin(50);
    }
}

function Legacy() {
    this.count = spin(50);
}
Legacy.prototype.describe = function () {
    return spin(50) + this.count;
};

function classes() {
    const shape = Shape.create();
    const size = shape.size;
    shape.size = size & 255;
    const legacy = new Legacy();
    return legacy.describe();
}

function* inner() {
    yield spin(100);
    yield spin(100);
}

function* outer() {
    yield spin(100);
    yield* inner();
}

function generators() {
    let sum = 0;
    for (const value of outer()) sum ^= value;
    return sum;
}

async function later() {
    spin(500);
    await null;
    return spin(500);
}

async function promises() {
    await later();
    return spin(500);
}

const evaluated = eval("(function evaluated() {\n\n return spin(200); })");
const constructed = new Function("spin", "\nreturn spin(200);");
const contained = vm.runInNewContext(
    "(function contained() {\n return spin(200); })",
    { spin },
    { filename: "sandbox.vm", lineOffset: 100 },
);

function dynamic() {
    const sum = evaluated();
    const more = constructed(spin);
    return sum ^ more ^ contained();
}

function target(...values) {
    return spin(values.length * 30);
}
const bound = target.bind(null, 1, 2);
const proxy = new Proxy({}, { get: () => spin(60) });

function indirect() {
    bound(3);
    target.apply(null, [1, 2]);
    target(...[1, 2, 3]);
    Reflect.construct(Legacy, []);
    JSON.parse("[1]", function revive(_, value) {
        return spin(60) && value;
    });
    return proxy.anything;
}

function thrower() {
    throw spin(2000);
}

function exceptions() {
    try {
        return thrower();
    } catch {
        return spin(2000);
    }
}

// The call's first bytecode is the only one on its line, so an offset that is off by one shows.
function guarded(task) {
    try {
        return task();
    } catch {
        return 0;
    }
}

function brokenLines() {
    return Math.max(
        guarded(
            () => spin(200), //
        ),
        guarded(größe),
    );
}

function größe() {
    return 計算();
}

function 計算() {
    return spin(200);
}

run([classes, generators, promises, dynamic, indirect, exceptions, brokenLines]);
