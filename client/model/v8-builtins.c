/* Each name is listed, because V8 has many inner builtins whose symbols look like a method's. */
#include "client/model/v8-builtins.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* A method's symbol is `prefix` and then the method, in any case. */
struct family {
    const char *prefix;
    const char *owner; /* what the shown name starts with */
    const char *methods;
};

#define ARRAY_METHODS                                                                            \
    "at concat copyWithin entries every fill filter find findIndex findLast findLastIndex flat " \
    "flatMap forEach includes indexOf join keys lastIndexOf map pop push reduce reduceRight "    \
    "reverse set shift slice some sort splice subarray toLocaleString toReversed toSorted "      \
    "toSpliced toString unshift values with"
#define COLLECTION_METHODS                                                             \
    "add clear delete difference entries forEach get has intersection isDisjointFrom " \
    "isSubsetOf isSupersetOf keys set symmetricDifference union values"

static const struct family families[] = {
    {"Json", "JSON.", "parse stringify"},
    {"Array", "Array.", "from fromAsync isArray of"},
    {"Array", "Array.prototype.", ARRAY_METHODS},
    {"ArrayPrototype", "Array.prototype.", ARRAY_METHODS},
    {"TypedArray", "TypedArray.", "from of"},
    {"TypedArrayPrototype", "TypedArray.prototype.", ARRAY_METHODS},
    {"ArrayBufferPrototype", "ArrayBuffer.prototype.", "resize slice transfer"},
    {"String", "String.", "fromCharCode fromCodePoint raw"},
    {"StringPrototype", "String.prototype.",
     "at charAt charCodeAt codePointAt concat endsWith includes indexOf isWellFormed lastIndexOf "
     "localeCompare match matchAll normalize padEnd padStart repeat replace replaceAll search "
     "slice "
     "split startsWith substr substring toLocaleLowerCase toLocaleUpperCase toLowerCase "
     "toUpperCase toWellFormed trim trimEnd trimStart"},
    {"RegExpPrototype", "RegExp.prototype.", "compile exec test toString"},
    {"Object", "Object.",
     "assign create defineProperties defineProperty entries freeze fromEntries "
     "getOwnPropertyDescriptor getOwnPropertyDescriptors getOwnPropertyNames getOwnPropertySymbols "
     "getPrototypeOf groupBy hasOwn is isExtensible isFrozen isSealed keys preventExtensions seal "
     "setPrototypeOf values"},
    {"ObjectPrototype", "Object.prototype.",
     "hasOwnProperty isPrototypeOf propertyIsEnumerable toString"},
    {"Reflect", "Reflect.",
     "defineProperty deleteProperty get getOwnPropertyDescriptor getPrototypeOf has ownKeys set "
     "setPrototypeOf"},
    {"FunctionPrototype", "Function.prototype.", "bind toString"},
    {"FastFunctionPrototype", "Function.prototype.", "bind"},
    {"Map", "Map.", "groupBy"},
    {"MapPrototype", "Map.prototype.", COLLECTION_METHODS},
    {"SetPrototype", "Set.prototype.", COLLECTION_METHODS},
    {"WeakMap", "WeakMap.prototype.", "get"},
    {"WeakMapPrototype", "WeakMap.prototype.", COLLECTION_METHODS},
    {"WeakSetPrototype", "WeakSet.prototype.", COLLECTION_METHODS},
    {"IteratorPrototype", "Iterator.prototype.", "every find forEach reduce some toArray"},
    {"GeneratorPrototype", "Generator.prototype.", "next return throw"},
    {"Promise", "Promise.", "all allSettled any race"},
    {"PromisePrototype", "Promise.prototype.", "catch finally then"},
    {"Math", "Math.",
     "abs acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh exp expm1 floor fround hypot "
     "log log10 log1p log2 max min pow random round sign sin sinh sqrt tan tanh trunc"},
    {"Number", "", "parseFloat parseInt"},
    {"NumberPrototype", "Number.prototype.",
     "toExponential toFixed toLocaleString toPrecision toString"},
    {"BigIntPrototype", "BigInt.prototype.", "toLocaleString toString"},
    {"Date", "Date.", "now parse UTC"},
    {"DatePrototype", "Date.prototype.",
     "getDate getDay getFullYear getHours getMinutes getMonth getSeconds getTimezoneOffset setDate "
     "setFullYear setHours setMinutes setMonth setSeconds setTime toDateString toISOString toJSON "
     "toLocaleDateString toLocaleString toLocaleTimeString toString toTimeString toUTCString"},
    {"Error", "Error.", "captureStackTrace"},
    {"Atomics", "Atomics.", "notify wait waitAsync"},
    {"Global", "",
     "decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval unescape"},
};

/* The symbols that follow no family's pattern. */
static const char *const others[][2] = {
    {"ArrayIncludesSmiOrObject", "Array.prototype.includes"},
    {"ArrayIncludesSmi", "Array.prototype.includes"},
    {"ArrayIncludesPackedDoubles", "Array.prototype.includes"},
    {"ArrayIncludesHoleyDoubles", "Array.prototype.includes"},
    {"ArrayIndexOfSmiOrObject", "Array.prototype.indexOf"},
    {"ArrayIndexOfSmi", "Array.prototype.indexOf"},
    {"ArrayIndexOfPackedDoubles", "Array.prototype.indexOf"},
    {"ArrayIndexOfHoleyDoubles", "Array.prototype.indexOf"},
    {"StringPrototypeNormalizeIntl", "String.prototype.normalize"},
    {"StringPrototypeToLowerCaseIntl", "String.prototype.toLowerCase"},
    {"StringPrototypeToUpperCaseIntl", "String.prototype.toUpperCase"},
    {"RegExpPrototypeTestFast", "RegExp.prototype.test"},
    {"RegExpPrototypeMatch", "RegExp.prototype[Symbol.match]"},
    {"RegExpMatchFast", "RegExp.prototype[Symbol.match]"},
    {"RegExpPrototypeReplace", "RegExp.prototype[Symbol.replace]"},
    {"RegExpReplace", "RegExp.prototype[Symbol.replace]"},
    {"RegExpPrototypeSearch", "RegExp.prototype[Symbol.search]"},
    {"RegExpSearchFast", "RegExp.prototype[Symbol.search]"},
    {"RegExpPrototypeSplit", "RegExp.prototype[Symbol.split]"},
    {"RegExpSplit", "RegExp.prototype[Symbol.split]"},
    {"ArrayBufferConstructor", "ArrayBuffer"},
    {"BigIntConstructor", "BigInt"},
    {"DateConstructor", "Date"},
    {"ErrorConstructor", "Error"},
    {"FunctionConstructor", "Function"},
    {"MapConstructor", "Map"},
    {"PromiseConstructor", "Promise"},
    {"RegExpConstructor", "RegExp"},
    {"SetConstructor", "Set"},
    {"CollatorConstructor", "Intl.Collator"},
    {"CollatorInternalCompare", "Intl.Collator.prototype.compare"},
    {"DateTimeFormatConstructor", "Intl.DateTimeFormat"},
    {"DateTimeFormatInternalFormat", "Intl.DateTimeFormat.prototype.format"},
    {"NumberFormatConstructor", "Intl.NumberFormat"},
    {"NumberFormatInternalFormatNumber", "Intl.NumberFormat.prototype.format"},
};

/* Returns NULL unless `text` starts with `prefix`. */
static const char *after(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* A method such as Array.prototype.map goes on in a second builtin if its array is unusual. */
static char *find_method(const struct family *family, const char *rest)
{
    for (const char *method = family->methods; *method; method += strspn(method, " ")) {
        size_t length = strcspn(method, " ");
        if (g_ascii_strncasecmp(rest, method, length) == 0 &&
            (!rest[length] || strcmp(rest + length, "LoopContinuation") == 0))
            return g_strdup_printf("%s%.*s", family->owner, (int)length, method);
        method += length;
    }
    return NULL;
}

char *v8_builtin_name(const char *symbol)
{
    const char *builtin = after(symbol, "Builtins_") ?: after(symbol, "v8::internal::Builtin_");
    if (!builtin)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (strcmp(builtin, others[i][0]) == 0)
            return g_strdup(others[i][1]);
    char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(families) && !name; i++) {
        const char *rest = after(builtin, families[i].prefix);
        name = rest ? find_method(&families[i], rest) : NULL;
    }
    return name;
}
