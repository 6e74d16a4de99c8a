#include "worker/jit/v8/function.h"

#include "common/js-script.h"

/* These are the same in every version. */
#define SHARED_DATA 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_FUNCTIONS 88
#define INTERPRETER_DATA_CODE 16

#define KIND_MASK 31
#define KIND_MEMBERS_INITIALIZER 24
#define KIND_STATIC_INITIALIZER 25

/* A ScopeInfo is a row of words, some of which are there only if its flags say so. */
#define SCOPE_FLAGS 1
#define SCOPE_LOCAL_COUNT 3
#define SCOPE_MAX_LISTED_LOCALS 75
#define SCOPE_HAS_CLASS_VARIABLE (1 << 10)
#define SCOPE_HAS_NAME (3 << 12)
#define SCOPE_HAS_INFERRED_NAME (1 << 14)

#define TOP_LEVEL_ID 0
/* The path of a script that has no name, such as the text of an eval. */
#define NO_SOURCE "<anonymous>"

struct function_source {
    uint64_t name; /* strings, or anything else if there is none */
    uint64_t inferred_name;
    int64_t start;
    int64_t end;
};

static uint64_t script_of(const struct v8_heap *heap, uint64_t function)
{
    uint64_t script = v8_is(heap, function, V8_SHARED_FUNCTION_INFO)
                          ? v8_field(heap, function, heap->layout.shared_script)
                          : 0;
    if (script && v8_field(heap, script, JS_SCRIPT_SOURCE) == function)
        script = v8_field(heap, script, JS_DEBUG_INFO_SCRIPT);
    return v8_is(heap, script, V8_SCRIPT) ? script : 0;
}

static uint32_t literal_id_of(const struct v8_heap *heap, uint64_t function)
{
    return v8_int_field(heap, function, heap->layout.shared_literal_id);
}

bool function_matches(const struct v8_heap *heap, uint64_t function,
                      const Profd__JitQuestion *question)
{
    uint64_t script = script_of(heap, function);
    struct v8_text source;
    return script && literal_id_of(heap, function) == question->literal_id &&
           (uint32_t)v8_integer(v8_field(heap, script, JS_SCRIPT_ID)) == question->script_id &&
           v8_text_find(heap, v8_field(heap, script, JS_SCRIPT_SOURCE), &source) &&
           source.length == question->source_length;
}

/* Returns the bytecode, or the InterpreterData that holds it. */
static uint64_t interpreted_data(const struct v8_heap *heap, uint64_t function)
{
    uint64_t data = v8_field(heap, function, SHARED_DATA);
    return v8_is(heap, data, V8_CODE) ? v8_field(heap, data, heap->layout.version.code_deopt_data)
                                      : data;
}

uint64_t function_bytecode(const struct v8_heap *heap, uint64_t function)
{
    uint64_t data = interpreted_data(heap, function);
    if (v8_is(heap, data, V8_INTERPRETER_DATA))
        data = v8_field(heap, data, INTERPRETER_DATA_BYTECODE);
    return v8_is(heap, data, V8_BYTECODE_ARRAY) ? data : 0;
}

uint64_t function_interpreter(const struct v8_heap *heap, uint64_t function)
{
    uint64_t data = interpreted_data(heap, function);
    return v8_is(heap, data, V8_INTERPRETER_DATA) ? v8_field(heap, data, INTERPRETER_DATA_CODE) : 0;
}

static uint64_t scope_word(const struct v8_heap *heap, uint64_t scope, uint64_t index)
{
    return v8_field(heap, scope, index * sizeof scope);
}

static struct function_source read_scope(const struct v8_heap *heap, uint64_t scope)
{
    bool has_fixed_positions = heap->layout.version.has_fixed_scope_positions;
    uint64_t flags_word = scope_word(heap, scope, SCOPE_FLAGS);
    uint32_t flags = has_fixed_positions ? (uint32_t)flags_word : (uint32_t)v8_integer(flags_word);
    uint64_t locals = (uint32_t)v8_integer(scope_word(heap, scope, SCOPE_LOCAL_COUNT));
    uint64_t first = SCOPE_LOCAL_COUNT + 1;

    /* The locals have a name and a description each. Many names are in one table instead. */
    uint64_t next = first + (has_fixed_positions ? 2 : 0);
    next += (locals < SCOPE_MAX_LISTED_LOCALS ? locals : 1) + locals;
    next += flags & SCOPE_HAS_CLASS_VARIABLE ? 1 : 0;
    struct function_source source = {0};
    if (flags & SCOPE_HAS_NAME) {
        source.name = scope_word(heap, scope, next);
        next += 2;
    }
    if (flags & SCOPE_HAS_INFERRED_NAME)
        source.inferred_name = scope_word(heap, scope, next++);
    uint64_t positions = has_fixed_positions ? first : next;
    source.start = v8_integer(scope_word(heap, scope, positions));
    source.end = v8_integer(scope_word(heap, scope, positions + 1));
    return source;
}

/* A function has a ScopeInfo from its first run on. When V8 drops the bytecode of a function that
 * has not run for long, that ScopeInfo stays. */
static bool read_source(const struct v8_heap *heap, uint64_t function, uint32_t script_length,
                        struct function_source *source)
{
    uint64_t scope = v8_field(heap, function, heap->layout.shared_name);
    if (literal_id_of(heap, function) == TOP_LEVEL_ID)
        *source = (struct function_source){.end = script_length};
    else if (v8_is(heap, scope, V8_SCOPE_INFO))
        *source = read_scope(heap, scope);
    else
        return false;
    return source->start >= 0 && source->start <= source->end && source->end <= script_length;
}

/* Returns false if `string` should be a string, but has moved. An empty one leaves *name NULL. */
static bool read_name(const struct v8_heap *heap, uint64_t string, uint32_t max_length, char **name)
{
    int32_t type = v8_type_of(heap, string);
    if (*name || string % 2 == 0 || type >= JS_FIRST_TYPE_AFTER_STRINGS)
        return true;
    *name = v8_string_read(heap, string, max_length);
    if (!*name)
        return false;
    if (!**name)
        g_clear_pointer(name, g_free);
    return true;
}

/* From Node 22 on, the functions that set a class's fields bear the name of the class. */
static const char *initializer_name(const struct v8_heap *heap, uint64_t function)
{
    int32_t kind = v8_int_field(heap, function, heap->layout.shared_flags) & KIND_MASK;
    return kind == KIND_MEMBERS_INITIALIZER  ? "<instance_members_initializer>"
           : kind == KIND_STATIC_INITIALIZER ? "<static_initializer>"
                                             : NULL;
}

/* An ECMAScript module is known by its URL. */
static bool read_path(const struct v8_heap *heap, uint64_t script, char **path)
{
    g_autofree char *name = NULL;
    if (!read_name(heap, v8_field(heap, script, SCRIPT_NAME), JIT_PATH_MAX_BYTES, &name))
        return false;
    if (name && g_str_has_prefix(name, "file:///"))
        *path = g_uri_unescape_segment(name + strlen("file://"), name + strcspn(name, "?#"), NULL);
    *path = *path ?: g_strdup(name ?: NO_SOURCE);
    return true;
}

/* A script's list of its functions is weak too. */
static bool is_live(const struct function_reader *reader, uint64_t script, uint64_t function)
{
    const struct v8_heap *heap = reader->heap;
    uint64_t functions = v8_field(heap, script, SCRIPT_FUNCTIONS);
    return v8_array_element(heap, functions, literal_id_of(heap, function)) == function &&
           script_is_live(reader->scripts, heap, script);
}

bool function_add_frame(const struct function_reader *reader, uint64_t function, int64_t position,
                        struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    uint64_t script = script_of(heap, function);
    struct v8_text text;
    struct function_source source;
    if (!script || !is_live(reader, script, function) ||
        !v8_text_find(heap, v8_field(heap, script, JS_SCRIPT_SOURCE), &text) ||
        !read_source(heap, function, text.length, &source) || position > source.end)
        return false;
    Profd__JitFrame *frame = answer_add_caller(answer);
    if (!frame)
        return false;
    frame->name = g_strdup(initializer_name(heap, function));
    if (!read_name(heap, source.name, JIT_NAME_MAX_BYTES, &frame->name) ||
        !read_name(heap, source.inferred_name, JIT_NAME_MAX_BYTES, &frame->name) ||
        !read_path(heap, script, &frame->file))
        return false;
    frame->name = frame->name ?: g_strdup("(anonymous)");

    struct script_key key = {reader->tid, v8_integer(v8_field(heap, script, JS_SCRIPT_ID)),
                             text.length};
    uint32_t first = line_index_find(reader->lines, heap->memory, key, text, source.start);
    uint32_t last = line_index_find(reader->lines, heap->memory, key, text, source.end);
    uint32_t line = line_index_find(reader->lines, heap->memory, key, text, position);
    int64_t shift = v8_integer(v8_field(heap, script, SCRIPT_LINE_OFFSET));
    frame->function_line = first ? MAX(first + shift, 0) : 0;
    frame->line = line ? MAX(line + shift, 0) : 0;
    /* A CommonJS module's top level is a function that spans its whole file. */
    bool is_top_level = source.start == 0 && source.end == text.length;
    frame->line_count = first && !is_top_level ? last - first + 1 : 0;
    return true;
}

bool function_add_bytecode_frame(const struct function_reader *reader, uint64_t function,
                                 int64_t offset, struct answer *answer)
{
    const struct v8_heap *heap = reader->heap;
    uint64_t bytecode = script_of(heap, function) ? function_bytecode(heap, function) : 0;
    if (!bytecode || offset < FUNCTION_ENTRY ||
        offset >= v8_integer(v8_field(heap, bytecode, BYTECODE_LENGTH)))
        return false;
    /* A function from a snapshot may have no table. */
    uint64_t table = v8_field(heap, bytecode, heap->layout.version.bytecode_positions);
    struct v8_bytes bytes;
    if (table % 2 == 1 && v8_type_of(heap, table) == V8_NO_TYPE)
        return false;
    int64_t position =
        v8_bytes_open(heap, table, &bytes) ? positions_find(bytes, offset).position : NO_POSITION;
    return function_add_frame(reader, function, position, answer);
}
