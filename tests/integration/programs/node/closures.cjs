// Makes and drops closures all the time, so that the garbage collector keeps moving them.
const { run, spin } = require("./witness.cjs");

function compose(first, second) {
    spin(1);
    return function composed(value) {
        const middle = first(value);
        return second(middle);
    };
}

function adder(amount) {
    spin(1);
    return (value) => value + amount + (spin(20) & 1);
}

function scaler(factor) {
    spin(1);
    const scale = (value) => (value * factor + spin(20)) & 0xffff;
    return scale;
}

function pipeline(round) {
    let whole = adder(round);
    for (let stage = 0; stage < 6; stage++)
        whole = compose(whole, stage % 2 ? adder(stage) : scaler(stage));
    return whole(round);
}

function collections(round) {
    return Array.from({ length: 20 }, (_, index) => ({ key: spin(index) ^ round }))
        .map((item) => {
            spin(1);
            return () => item.key + spin(10);
        })
        .filter(function isEven(read) {
            return read() % 2 === 0 || spin(5) !== 1;
        })
        .sort((left, right) => {
            const key = left();
            return key - right();
        })
        .reduce((sum, read) => sum + read(), 0);
}

function countDown(count, done) {
    if (count === 0) return done(spin(30));
    return countDown(count - 1, function resume(value) {
        return done(value + spin(10));
    });
}

function continuations() {
    return countDown(8, function finish(value) {
        return value + spin(10);
    });
}

run([pipeline, collections, continuations]);
