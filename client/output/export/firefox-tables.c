/*
 * In the Firefox Profiler's format, a table is an object of columns of equal length. In memory,
 * rows refer to each other by ids that start at 1, with 0 for none. Ids become the format's 0-based
 * indexes when they are written.
 */
#include "client/output/export/firefox-tables.h"

#include "client/output/export/numbering.h"

#define GUID_DIGITS 32
#define RESOURCE_LIBRARY "1"

struct stack_row {
    uint32_t parent;
    uint32_t frame;
};

struct frame_row {
    uint32_t function;
    uint32_t library;
    uint32_t symbol;
    uint32_t inline_depth;
    uint32_t line;
    uint32_t category;
};

/*
 * The format stores the source file on the function and not on the line, and two rows for one
 * function would split it in the call tree. So a function gets the file that defines it, and its
 * lines in other files are dropped.
 */
struct function_row {
    uint32_t function; /* the view's function id, and the row's key */
    uint32_t name;
    uint32_t resource;
    uint32_t source;
    uint32_t line;
};

/* The viewer identifies an inlined frame by the native symbol that contains it. */
struct symbol_row {
    uint32_t library;
    uint32_t address;
    uint32_t name;
    uint32_t size;
};

struct library_row {
    uint32_t path; /* `path` and `build_id` are string ids of the dictionary */
    uint32_t build_id;
};

struct firefox_tables {
    const struct view *view;
    const struct dictionary *dictionary;
    struct intern_table stacks;
    struct intern_table frames;
    struct intern_table functions;
    struct intern_table symbols;
    struct intern_table libraries;
    struct intern_table resources; /* uint32_t: a module's name */
    struct intern_table sources;   /* uint32_t: a file's path */
    struct string_numbering strings;
    uint32_t *leaves; /* maps the view's stack id to its stack_row's id; 0 if not yet added */
};

struct firefox_tables *firefox_tables_new(const struct view *view)
{
    struct firefox_tables *tables = g_new(struct firefox_tables, 1);
    tables->view = view;
    tables->dictionary = view->profile->dictionary;
    intern_table_init(&tables->stacks, sizeof(struct stack_row));
    intern_table_init(&tables->frames, sizeof(struct frame_row));
    intern_table_init(&tables->functions, sizeof(struct function_row));
    intern_table_init(&tables->symbols, sizeof(struct symbol_row));
    intern_table_init(&tables->libraries, sizeof(struct library_row));
    intern_table_init(&tables->resources, sizeof(uint32_t));
    intern_table_init(&tables->sources, sizeof(uint32_t));
    string_numbering_init(&tables->strings);
    tables->leaves = g_new0(uint32_t, (size_t)view_stack_count(view) + 1);
    return tables;
}

void firefox_tables_free(struct firefox_tables *tables)
{
    if (!tables)
        return;
    intern_table_clear(&tables->stacks);
    intern_table_clear(&tables->frames);
    intern_table_clear(&tables->functions);
    intern_table_clear(&tables->symbols);
    intern_table_clear(&tables->libraries);
    intern_table_clear(&tables->resources);
    intern_table_clear(&tables->sources);
    string_numbering_clear(&tables->strings);
    g_free(tables->leaves);
    g_free(tables);
}

uint32_t firefox_tables_add_text(struct firefox_tables *tables, const char *text)
{
    return string_numbering_add(&tables->strings, text);
}

/* Adds a row to a table whose rows are a single string. Returns 0 for the empty string. */
static uint32_t add_named(struct firefox_tables *tables, struct intern_table *table,
                          const char *text)
{
    uint32_t name = firefox_tables_add_text(tables, text);
    return name ? numbering_add_row(table, &name, sizeof name) : 0;
}

static uint32_t add_source(struct firefox_tables *tables, uint32_t file)
{
    return add_named(tables, &tables->sources, dictionary_string(tables->dictionary, file));
}

static uint32_t add_function(struct firefox_tables *tables, const struct frame *frame)
{
    uint32_t known = tables->functions.count;
    struct function_row key = {.function = frame->function};
    uint32_t id = numbering_add_row(&tables->functions, &key, sizeof key.function);
    struct function_row *row = intern_table_entry(&tables->functions, id);
    if (id > known) {
        const struct function *function = view_function(tables->view, frame->function);
        row->name = firefox_tables_add_text(tables, function_label(function));
        row->resource = add_named(tables, &tables->resources, function->module);
    }
    if (!row->source && frame->source.file) {
        const struct function_entry *entry =
            dictionary_function(tables->dictionary, frame->source.function);
        row->source = add_source(tables, entry->file ?: frame->source.file);
        row->line = entry->file ? entry->line : 0;
    }
    return id;
}

static uint32_t add_library(struct firefox_tables *tables, const struct frame *frame)
{
    uint32_t id = dictionary_location(tables->dictionary, frame->location)->module;
    const struct module_entry *module = dictionary_module(tables->dictionary, id);
    struct library_row row = {module->path, module->build_id};
    bool is_binary = row.path && module->kind != MODULE_SCRIPT;
    return is_binary ? numbering_add_row(&tables->libraries, &row, sizeof row) : 0;
}

static enum firefox_category category_of(enum function_kind kind)
{
    switch (kind) {
    case FUNCTION_USER:
        return FIREFOX_USER;
    case FUNCTION_KERNEL:
        return FIREFOX_KERNEL;
    case FUNCTION_OFF_CPU:
        return FIREFOX_WAITING;
    case FUNCTION_INCOMPLETE:
        return FIREFOX_MISSING;
    default:
        return FIREFOX_OTHER;
    }
}

/* `caller` is the row of the frame that calls this one. */
static struct frame_row describe_frame(struct firefox_tables *tables, const struct frame *frame,
                                       const struct frame_row *caller)
{
    struct frame_row row = {
        .function = add_function(tables, frame),
        .library = add_library(tables, frame),
        .category = category_of(view_function(tables->view, frame->function)->kind),
    };
    const struct function_row *function = intern_table_entry(&tables->functions, row.function);
    if (frame->source.file && add_source(tables, frame->source.file) == function->source)
        row.line = frame->source.line;
    if (frame->follows_holder) {
        row.symbol = caller->symbol;
        row.inline_depth = caller->inline_depth + 1;
    } else if (row.library) {
        const struct function_entry *entry =
            dictionary_function(tables->dictionary, frame->source.function);
        struct symbol_row symbol = {row.library, entry->address, function->name, entry->size};
        row.symbol = numbering_add_row(&tables->symbols, &symbol, sizeof symbol);
    }
    return row;
}

uint32_t firefox_tables_add_stack(struct firefox_tables *tables, uint32_t stack)
{
    uint32_t *leaf = &tables->leaves[stack];
    if (*leaf)
        return *leaf - 1;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    view_stack_frames(tables->view, view_stack(tables->view, stack), frames);
    struct frame_row frame = {0};
    for (guint i = 0; i < frames->len; i++) {
        frame = describe_frame(tables, &g_array_index(frames, struct frame, i), &frame);
        struct stack_row row = {*leaf, numbering_add_row(&tables->frames, &frame, sizeof frame)};
        *leaf = numbering_add_row(&tables->stacks, &row, sizeof row);
    }
    return *leaf - 1;
}

enum cell {
    CELL_NUMBER,
    CELL_NUMBER_OR_NULL,
    CELL_INDEX_OR_NULL,
    CELL_INDEX,    /* id 0 is written as -1 */
    CELL_DISTANCE, /* the distance back to an earlier row of the same table; 0 for none */
};

/* If `constant` is not NULL, it is the column's value in every row. Otherwise the value is the
 * uint32_t at `offset` in the row. */
struct column {
    const char *name;
    const char *constant;
    size_t offset;
    enum cell cell;
};

#define FIELD(row, field, kind) .offset = offsetof(struct row, field), .cell = (kind)

static void write_cell(struct json_writer *json, const struct column *column, const char *row,
                       uint32_t id)
{
    uint32_t value;
    memcpy(&value, row + column->offset, sizeof value);
    if (column->constant)
        json_write_raw(json, NULL, column->constant);
    else if (!value && (column->cell == CELL_NUMBER_OR_NULL || column->cell == CELL_INDEX_OR_NULL))
        json_write_null(json, NULL);
    else if (column->cell == CELL_INDEX || column->cell == CELL_INDEX_OR_NULL)
        json_write_int(json, NULL, (int64_t)value - 1);
    else
        json_write_uint(json, NULL, value && column->cell == CELL_DISTANCE ? id - value : value);
}

/* `columns` ends with a column whose name is NULL. */
static void write_table(struct json_writer *json, const char *name,
                        const struct intern_table *table, const struct column *columns)
{
    json_begin_object(json, name);
    json_write_uint(json, "length", table->count);
    for (const struct column *column = columns; column->name; column++) {
        json_begin_array(json, column->name);
        for (uint32_t id = 1; id <= table->count; id++)
            write_cell(json, column, intern_table_entry(table, id), id);
        json_end_array(json);
    }
    json_end_object(json);
    json_new_line(json);
}

static const struct column stack_columns[] = {
    {"frame", FIELD(stack_row, frame, CELL_INDEX)},
    {"prefixOffset", FIELD(stack_row, parent, CELL_DISTANCE)},
    {0},
};

/* "address" is left unknown: the format wants it relative to the library's base, and a profile has
 * only the offset in the file. */
static const struct column frame_columns[] = {
    {"func", FIELD(frame_row, function, CELL_INDEX)},
    {"lib", FIELD(frame_row, library, CELL_INDEX)},
    {"nativeSymbol", FIELD(frame_row, symbol, CELL_INDEX_OR_NULL)},
    {"inlineDepth", FIELD(frame_row, inline_depth, CELL_NUMBER)},
    {"line", FIELD(frame_row, line, CELL_NUMBER_OR_NULL)},
    {"category", FIELD(frame_row, category, CELL_NUMBER)},
    {"subcategory", .constant = "0"},
    {"address", .constant = "-1"},
    {"column", .constant = "null"},
    {"innerWindowID", .constant = "0"},
    {"originalLocation", .constant = "null"},
    {0},
};

static const struct column function_columns[] = {
    {"name", FIELD(function_row, name, CELL_NUMBER)},
    {"resource", FIELD(function_row, resource, CELL_INDEX)},
    {"source", FIELD(function_row, source, CELL_INDEX_OR_NULL)},
    {"lineNumber", FIELD(function_row, line, CELL_NUMBER_OR_NULL)},
    {"columnNumber", .constant = "null"},
    {"isJS", .constant = "false"},
    {"relevantForJS", .constant = "false"},
    {"originalLocation", .constant = "null"},
    {0},
};

static const struct column symbol_columns[] = {
    {"libIndex", FIELD(symbol_row, library, CELL_INDEX)},
    {"address", FIELD(symbol_row, address, CELL_NUMBER)},
    {"name", FIELD(symbol_row, name, CELL_NUMBER)},
    {"functionSize", FIELD(symbol_row, size, CELL_NUMBER_OR_NULL)},
    {0},
};

static const struct column resource_columns[] = {
    {"name", .cell = CELL_NUMBER},
    {"host", .constant = "null"},
    {"type", .constant = RESOURCE_LIBRARY},
    {0},
};

static const struct column source_columns[] = {
    {"filename", .cell = CELL_NUMBER},
    {"id", .constant = "null"},
    {"startLine", .constant = "1"},
    {"startColumn", .constant = "1"},
    {"sourceMapURL", .constant = "null"},
    {"content", .constant = "null"},
    {0},
};

/* Breakpad reads a build-id's first 16 bytes as a little-endian GUID, and appends an age of 0. */
static char *breakpad_id(const char *build_id)
{
    static const uint8_t order[GUID_DIGITS / 2] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
    size_t digits = strlen(build_id);
    char *id = g_strnfill(digits ? GUID_DIGITS + 1 : 0, '0');
    for (size_t i = 0; i < GUID_DIGITS; i++) {
        size_t from = (size_t)order[i / 2] * 2 + i % 2;
        if (from < digits)
            id[i] = g_ascii_toupper(build_id[from]);
    }
    return id;
}

static void write_library(const struct firefox_tables *tables, struct json_writer *json,
                          uint32_t id)
{
    const struct library_row *row = intern_table_entry(&tables->libraries, id);
    const char *path = dictionary_string(tables->dictionary, row->path);
    const char *build_id = dictionary_string(tables->dictionary, row->build_id);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *breakpad = breakpad_id(build_id);
    json_begin_object(json, NULL);
    json_write_string(json, "arch", "");
    json_write_string(json, "name", name);
    json_write_string(json, "debugName", name);
    json_write_string(json, "path", path);
    json_write_string(json, "debugPath", path);
    json_write_string(json, "breakpadId", breakpad);
    json_write_string(json, "codeId", *build_id ? build_id : NULL);
    json_end_object(json);
}

void firefox_tables_write(struct firefox_tables *tables, struct json_writer *json)
{
    json_begin_array(json, "libs");
    for (uint32_t id = 1; id <= tables->libraries.count; id++)
        write_library(tables, json, id);
    json_end_array(json);

    json_new_line(json);
    json_begin_object(json, "shared");
    write_table(json, "stackTable", &tables->stacks, stack_columns);
    write_table(json, "frameTable", &tables->frames, frame_columns);
    write_table(json, "funcTable", &tables->functions, function_columns);
    write_table(json, "nativeSymbols", &tables->symbols, symbol_columns);
    write_table(json, "resourceTable", &tables->resources, resource_columns);
    write_table(json, "sources", &tables->sources, source_columns);
    json_write_raw(json, "sourceLocationTable",
                   "{\"length\":0,\"source\":[],\"line\":[],\"column\":[]}");
    json_new_line(json);
    json_begin_array(json, "stringArray");
    for (guint i = 0; i < tables->strings.texts->len; i++)
        json_write_string(json, NULL, tables->strings.texts->pdata[i]);
    json_end_array(json);
    json_end_object(json);
}
