// speedscope.js FILE: prints what speedscope's importer reads in it, as {function: [self, total]}.
// The package has only the bundled page, so this runs that with a window that does nothing, and
// takes the importer where the page would start to draw.
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { runInNewContext } from "node:vm";

/** @returns {(name: string, base64: string) => Promise<any>} */
function loadImporter() {
    const folder = new URL("../../node_modules/speedscope/dist/release/", import.meta.url);
    const name = readdirSync(folder).find((each) => /^speedscope-.*\.js$/.test(each));
    const bundle = readFileSync(new URL(name, folder), "utf8");
    const [, importer] = /loadFileFromBase64:.{0,40}?loadProfile\(\(\)=>([\w$]+)\(/.exec(bundle);
    const start = bundle.lastIndexOf("console.log(`speedscope v");

    const inert = new Proxy(() => {}, {
        get: (_, key) => (key === Symbol.toPrimitive ? () => "" : inert),
        apply: () => inert,
    });
    const location = { hash: "", protocol: "file:" };
    const page = { TextDecoder, TextEncoder, URL, performance, setTimeout, location };
    for (const each of ["console", "document", "localStorage", "matchMedia", "navigator"]) {
        page[each] = inert;
    }
    page.window = page.self = page;
    runInNewContext(`${bundle.slice(0, start)}window.importer=${importer}})()`, page);
    return page.importer;
}

const [, , path] = process.argv;
const group = await loadImporter()(basename(path), readFileSync(path, "base64"));
const weights = new Map();
group.profiles[0].forEachFrame((frame) =>
    weights.set(frame.name, [frame.getSelfWeight(), frame.getTotalWeight()]),
);
console.log(JSON.stringify(Object.fromEntries(weights)));
