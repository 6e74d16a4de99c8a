/* What BPF and the worker both need to identify a script of V8's, and its heap. It is the same in
 * every version that profd reads. */
#pragma once

/* Offsets in a Script, and in a String. */
#define JS_SCRIPT_SOURCE 8
#define JS_SCRIPT_ID 64
#define JS_STRING_LENGTH 12
/* Before Node 22, a function that has a breakpoint or counts its coverage has a DebugInfo in place
 * of its script. That has the function where a Script has its source, and the script here. */
#define JS_DEBUG_INFO_SCRIPT 24

/* A page of the heap starts at a multiple of this, and only a large object spans several. From
 * Node 24 on, most of a page's header is elsewhere, and the page has a pointer to it. */
#define JS_PAGE_BYTES (256u << 10)
#define JS_PAGE_METADATA 8

#define JS_FIRST_TYPE_AFTER_STRINGS 128
