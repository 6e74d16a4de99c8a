import js from "@eslint/js";
import globals from "globals";

const page = "client/output/html/**";

export default [
    { ignores: ["build*/"] },
    js.configs.recommended,
    {
        rules: {
            eqeqeq: ["error", "always", { null: "ignore" }],
            "no-eval": "error",
            "no-implied-eval": "error",
            "no-new-func": "error",
            "no-var": "error",
            "prefer-const": "error",
        },
    },
    {
        files: [`${page}/*.js`],
        languageOptions: { globals: globals.browser },
        rules: {
            "no-restricted-properties": [
                "error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
                    property,
                    message: "Names come from profiled programs: set textContent.",
                })),
            ],
        },
    },
    { ignores: [page], languageOptions: { globals: globals.node } },
    // Tests also hold functions that they run in the page.
    { files: ["tests/**/*.{js,mjs}"], languageOptions: { globals: globals.browser } },
];
