/* What BPF and the worker both need to identify a script of V8's. It is the same in every version
 * that profd reads. */
#pragma once

/* Offsets in a Script, and in a String. */
#define JS_SCRIPT_SOURCE 8
#define JS_SCRIPT_ID 64
#define JS_STRING_LENGTH 12

#define JS_FIRST_TYPE_AFTER_STRINGS 128
