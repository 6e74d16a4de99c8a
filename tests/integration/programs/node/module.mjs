// An ECMAScript module is known to V8 by its URL.
import { run, spin } from "./witness.cjs";

function exported() {
    return spin(100);
}

await run([exported]);
