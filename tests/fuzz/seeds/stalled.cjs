// Writes until nobody reads, and so comes to rest in compiled, inlined and interpreted calls.
const fs = require("fs");
const byte = Buffer.alloc(1);

class Writer {
  écrire() {
    return fs.writeSync(1, byte);
  }
}

function nest(depth, writer) {
  return depth > 0 ? nest(depth - 1, writer) + 1 : [writer].map((each) => each.écrire()).length;
}

function forever() {
  for (;;) nest(3, new Writer());
}

// eslint-disable-next-line no-new-func
new Function("next", "next() // " + "…".repeat(20))(forever);
