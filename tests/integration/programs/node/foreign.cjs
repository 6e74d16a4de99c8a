// Spends its time in generated code that is not JavaScript's.
const { run, spin } = require("./witness.cjs");

const text = "ab ".repeat(3000);
function matches() {
    spin(1);
    return /^(?:a+b\s)*c/.test(text);
}

// (module (import "js" "back" (func)) (func (export "work") (param i32)
//   (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (call 0)))
const sections = [
    "0061736d01000000",
    "01080260000060017f00",
    "020b01026a73046261636b0000",
    "03020101",
    "07080104776f726b0001",
    "0a120110000340200041016b22000d000b10000b",
];
const compiled = new WebAssembly.Module(Buffer.from(sections.join(""), "hex"));
const { work } = new WebAssembly.Instance(compiled, { js: { back: calledBack } }).exports;

function calledBack() {
    spin(10000);
}

function assembly() {
    work(20000);
}

run([matches, assembly]);
