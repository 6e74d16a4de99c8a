#include "worker/jit/hotspot/method.h"

#include <string.h>

#define HAS_LINE_TABLE 1
#define LINE_TABLE_MAX_ENTRIES 65535
#define LONG_ENTRY 0xff
/* The path of a class that names no source file, such as one that the JVM made for a lambda. */
#define NO_SOURCE "<generated>"

/* Returns NULL if there is no such symbol. A symbol has no zero byte. */
static char *read_symbol(const struct jvm *jvm, uint64_t symbol)
{
    size_t length = MIN(JVM_SHORT(jvm, symbol, symbol_length), JIT_NAME_MAX_BYTES);
    g_autofree char *text = g_malloc0(length + 1);
    process_memory_read(jvm->memory, symbol + jvm->layout.symbol_text, text, length);
    return length && strlen(text) == length ? g_steal_pointer(&text) : NULL;
}

static char *read_constant(const struct jvm *jvm, uint64_t pool, unsigned index)
{
    if (!index || (int)index >= JVM_INT(jvm, pool, pool_length))
        return NULL;
    return read_symbol(jvm, JVM_WORD(jvm, pool + index * sizeof pool, pool_header_bytes));
}

/* The JVM's own form of UTF-8 writes a character outside the first plane as two surrogates. */
static char *join_surrogates(char *text)
{
    uint8_t *to = (uint8_t *)text;
    for (const uint8_t *from = to; *from;) {
        if (strnlen((const char *)from, 6) == 6 && from[0] == 0xed && from[1] >> 4 == 0xa &&
            from[3] == 0xed && from[4] >> 4 == 0xb) {
            gunichar joined = 0x10000 + ((from[1] & 0xf) << 16 | (from[2] & 0x3f) << 10 |
                                         (from[4] & 0xf) << 6 | (from[5] & 0x3f));
            to += g_unichar_to_utf8(joined, (char *)to);
            from += 6;
        } else {
            *to++ = *from++;
        }
    }
    *to = 0;
    return text;
}

/* Appends the type that `descriptor` starts with, and returns the rest. */
static const char *append_type(GString *text, const char *descriptor)
{
    static const char *const primitives[] = {"Bbyte", "Cchar", "Ddouble", "Ffloat",
                                             "Iint",  "Jlong", "Sshort",  "Zboolean"};
    size_t dimensions = strspn(descriptor, "[");
    const char *type = descriptor + dimensions;
    const char *end = *type == 'L' ? strchrnul(type, ';') : type;
    if (*type == 'L') {
        const char *name = memrchr(type, '/', end - type) ?: type;
        g_string_append_len(text, name + 1, end - name - 1);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++)
        if (primitives[i][0] == *type)
            g_string_append(text, primitives[i] + 1);
    while (dimensions--)
        g_string_append(text, "[]");
    return *end ? end + 1 : end;
}

/* Turns "(I[Ljava/lang/String;)V" into "(int, String[])". */
static char *format_signature(const char *descriptor)
{
    GString *text = g_string_new("(");
    for (const char *rest = descriptor + 1; *rest && *rest != ')';) {
        g_string_append(text, text->len > 1 ? ", " : "");
        rest = append_type(text, rest);
    }
    g_string_append_c(text, ')');
    return g_string_free(text, FALSE);
}

/* The source is at the package's path under some folder, such as src/main/java. */
static char *format_path(const char *class_name, const char *source)
{
    const char *package_end = strrchr(class_name, '/');
    int length = package_end ? (int)(package_end - class_name) + 1 : 0;
    return source ? g_strdup_printf("%.*s%s", length, class_name, source) : g_strdup(NO_SOURCE);
}

static int32_t read_signed(const struct jvm *jvm, uint64_t *address)
{
    uint32_t coded = jvm_read_compressed(jvm, address);
    return (int32_t)(coded >> 1 ^ -(coded & 1));
}

/* The table has pairs of steps in the bytecode and in the line, in no particular order. */
static void read_lines(const struct jvm *jvm, uint64_t table, int64_t index, Profd__JitFrame *frame)
{
    int64_t start = 0;
    int64_t line = 0;
    int64_t best_start = -1;
    uint16_t first = UINT16_MAX;
    uint16_t last = 0;
    uint8_t step;
    for (int i = 0;
         i < LINE_TABLE_MAX_ENTRIES && (step = process_memory_byte(jvm->memory, table++)); i++) {
        start += step == LONG_ENTRY ? read_signed(jvm, &table) : step >> 3;
        line += step == LONG_ENTRY ? read_signed(jvm, &table) : step & 7;
        first = MIN(first, (uint16_t)line);
        last = MAX(last, (uint16_t)line);
        if (start <= index && start >= best_start && best_start != index) {
            best_start = start;
            frame->line = (uint16_t)line;
        }
    }
    frame->function_line = last ? first : 0;
    frame->line_count = last ? last - first + 1 : 0;
}

int64_t method_bytecode_index(const struct jvm *jvm, uint64_t method, uint64_t address)
{
    uint64_t part = JVM_WORD(jvm, method, method_constant_part);
    uint64_t index = address - part - jvm->layout.method_header_bytes;
    return index < JVM_SHORT(jvm, part, method_code_size) ? (int64_t)index : NO_BYTECODE;
}

bool method_add_frame(const struct jvm *jvm, uint64_t method, int64_t index, struct answer *answer)
{
    uint64_t part = JVM_WORD(jvm, method, method_constant_part);
    uint64_t pool = JVM_WORD(jvm, part, method_pool);
    uint64_t class = JVM_WORD(jvm, pool, pool_class);
    g_autofree char *class_name = read_symbol(jvm, JVM_WORD(jvm, class, class_name));
    g_autofree char *name = read_constant(jvm, pool, JVM_SHORT(jvm, part, method_name));
    g_autofree char *descriptor = read_constant(jvm, pool, JVM_SHORT(jvm, part, method_signature));
    g_autofree char *source = read_constant(
        jvm, pool, JVM_SHORT(jvm, jvm->layout.version == 11 ? class : pool, source_file));
    Profd__JitFrame *frame =
        class_name && name && descriptor && *descriptor == '(' ? answer_add_caller(answer) : NULL;
    if (!frame)
        return false;

    uint64_t identity = identity_mix(answer->message.identity, part);
    identity = identity_mix(identity, (uint64_t)g_str_hash(class_name) << 32 | g_str_hash(name));
    answer->message.identity = identity_mix(identity, class);

    /* A hidden class's name ends in its address, which differs from run to run. */
    char *address = strstr(class_name, "+0x");
    if (address)
        *address = 0;
    /* Before JDK 21, so does the number of a lambda's class. */
    char *number = strrchr(class_name, '$');
    if (number && g_ascii_isdigit(number[1])) {
        *number = 0;
        if (!g_str_has_suffix(class_name, "$$Lambda"))
            *number = '$';
    }
    frame->file = join_surrogates(format_path(class_name, source));
    frame->name = join_surrogates(g_strconcat(g_strdelimit(class_name, "/", '.'), ".", name, NULL));
    frame->signature = join_surrogates(format_signature(descriptor));
    if (JVM_SHORT(jvm, part, method_flags) & HAS_LINE_TABLE)
        read_lines(jvm,
                   part + jvm->layout.method_header_bytes + JVM_SHORT(jvm, part, method_code_size),
                   index, frame);
    /* An initializer has the lines of its class's fields, and all that lies between them. */
    if (*name == '<')
        frame->line_count = 0;
    return true;
}
