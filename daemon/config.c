#include "daemon/config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "common/clock.h"
#include "common/duration.h"
#include "common/error.h"
#include "common/protocol.h"

#define DEFAULT_FILE "/etc/profd.conf"
#define DEFAULT_STATE_DIR "/var/lib/profd"
#define DEFAULT_FREQUENCY_HZ 99
#define DEFAULT_RETENTION_NS (30 * 86400 * NS_PER_S)
#define DEFAULT_DETAIL_RETENTION_NS (86400 * NS_PER_S)

#define ACCEPTED_AGE "a duration with its unit, from 1s to 100 years, such as 90m, 24h or 7d"
#define SIZE_MIN_BYTES 0x1p16
#define SIZE_MAX_BYTES 0x1p50
#define FILE_MAX_BYTES (1u << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_one_of(const char *word, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);
    return g_strv_contains(words, g_strstrip(lower));
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static bool set_path(char **path, const char *value)
{
    g_free(*path);
    *path = g_strdup(value);
    return *value;
}

static bool set_socket(struct config *config, const char *value)
{
    return set_path(&config->socket, value) &&
           strlen(value) < G_SIZEOF_MEMBER(struct sockaddr_un, sun_path);
}

static bool set_state_dir(struct config *config, const char *value)
{
    return set_path(&config->state_dir, value);
}

static bool set_frequency(struct config *config, const char *value)
{
    char *unit;
    int64_t frequency_hz = g_ascii_strtoll(value, &unit, 10);
    config->frequency_hz = frequency_hz;
    return frequency_hz >= 1 && frequency_hz <= FREQUENCY_MAX_HZ && IS_ONE_OF(unit, "", "hz");
}

/* Requires a unit. Someone who writes "24" means hours, and taking it as seconds would delete their
 * history. */
static bool set_age(int64_t *age_ns, const char *value)
{
    return duration_has_unit(value) && duration_parse(value, age_ns, NULL) && *age_ns >= NS_PER_S;
}

static bool set_retention(struct config *config, const char *value)
{
    return set_age(&config->retention_ns, value);
}

static bool set_detail_retention(struct config *config, const char *value)
{
    return set_age(&config->detail_retention_ns, value);
}

static bool set_max_size(struct config *config, const char *value)
{
    static const char prefixes[] = "kmgt";
    char *unit;
    double bytes = g_ascii_strtod(value, &unit);
    unit += strspn(unit, " \t");
    const char *prefix = *unit ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;
    if (prefix)
        bytes *= (double)(UINT64_C(1024) << (10 * (prefix - prefixes)));
    if (!(prefix ? IS_ONE_OF(unit + 1, "", "b", "i", "ib") : IS_ONE_OF(unit, "", "b")) ||
        !(bytes >= SIZE_MIN_BYTES && bytes <= SIZE_MAX_BYTES))
        return false;
    config->max_bytes = (uint64_t)bytes;
    return true;
}

static bool set_switch(bool *on, const char *value)
{
    *on = IS_ONE_OF(value, "true", "yes", "on", "1");
    return *on || IS_ONE_OF(value, "false", "no", "off", "0");
}

static bool set_stalls(struct config *config, const char *value)
{
    return set_switch(&config->stalls, value);
}

static bool set_no_bpf(struct config *config, const char *value)
{
    return set_switch(&config->no_bpf, value);
}

/* Each setting is both a flag and a key in the configuration file. */
static const struct setting {
    const char *name;
    bool (*set)(struct config *config, const char *value);
    const char *placeholder; /* NULL for a flag that takes no value */
    const char *help;
    const char *accepted;
} settings[] = {
    {"socket", set_socket, "PATH", "Listen here (" DEFAULT_SOCKET ")", "a path of 1 to 107 bytes"},
    {"state-dir", set_state_dir, "DIR", "Keep history here (" DEFAULT_STATE_DIR ")",
     "the path of a directory"},
    {"frequency", set_frequency, "HZ",
     "Samples a second on each busy CPU (" G_STRINGIFY(DEFAULT_FREQUENCY_HZ) ")",
     "a whole number from 1 to " G_STRINGIFY(FREQUENCY_MAX_HZ)},
    {"retention", set_retention, "DURATION", "Keep history this long (30d)", ACCEPTED_AGE},
    {"detail-retention", set_detail_retention, "DURATION",
     "Keep every sample this long (--retention if that is given, or else 24h)", ACCEPTED_AGE},
    {"max-size", set_max_size, "SIZE",
     "Keep at most this much history (256M for each CPU, within a tenth of the file system)",
     "a size from 64K to 1024T, such as 500M or 1GiB"},
    {"stalls", set_stalls, "BOOL", "Keep waits in history (true)", "true or false"},
    {"no-bpf", set_no_bpf, NULL, "Capture stacks without BPF, at a higher cost", "true or false"},
};
#define SETTING_COUNT G_N_ELEMENTS(settings)

/* Shortens and escapes the user's text, for an error message of one line. */
static char *excerpt(const char *text)
{
    g_autofree char *start = g_strndup(text, 120);
    return g_strescape(start, "\"\\");
}

static bool apply(struct config *config, const struct setting *setting, const char *value,
                  enum error_code code, GError **error)
{
    if (setting->set(config, value))
        return true;
    g_autofree char *shown = excerpt(value);
    return error_set(error, code, "%s cannot be '%s'; it takes %s", setting->name, shown,
                     setting->accepted);
}

static const struct setting *find_setting(const char *key, GError **error)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(key, -1), "_", '-');
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (strcmp(name, settings[i].name) == 0)
            return &settings[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", settings[i].name);
    }
    g_autofree char *shown = excerpt(key);
    return error_set(error, ERROR_FAILED, "there is no setting '%s'; the settings are %s", shown,
                     names->str);
}

/* Strips the blanks and quotes around a value, and any comment after it. Changes `value` in
 * place. */
static char *bare_value(char *value)
{
    g_strchug(value);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    for (char *at = closing ? closing : value; *at; at++)
        if (g_ascii_isspace(at[0]) && (at[1] == '#' || at[1] == ';'))
            at[1] = '\0';
    g_strchomp(value);
    if (!closing || closing[1])
        return value;
    *closing = '\0';
    return value + 1;
}

static bool read_line(struct config *config, char *line, GError **error)
{
    g_strstrip(line);
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (*line == '[' && IS_ONE_OF(bare_value(line), "[profd]"))
        return true;
    char *equals = strchr(line, '=');
    if (!equals) {
        g_autofree char *shown = excerpt(line);
        return error_set(error, ERROR_FAILED,
                         "cannot read '%s'; a line is 'name = value', '[profd]' or '# a comment'",
                         shown);
    }
    *equals = '\0';
    const struct setting *setting = find_setting(g_strchomp(line), error);
    return setting && apply(config, setting, bare_value(equals + 1), ERROR_FAILED, error);
}

static char *read_text(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(error, "cannot open the configuration file %s", path);
    g_autofree char *text = g_malloc(FILE_MAX_BYTES + 1);
    size_t size = fread(text, 1, FILE_MAX_BYTES + 1, file);
    bool failed = ferror(file);
    if (failed)
        error_from_errno(error, "cannot read the configuration file %s", path);
    fclose(file);
    if (failed)
        return NULL;
    if (size > FILE_MAX_BYTES)
        return error_set(error, ERROR_FAILED, "%s is over the 1 MiB limit of a configuration file",
                         path);
    if (memchr(text, '\0', size))
        return error_set(error, ERROR_FAILED, "%s is not plain text; save it as UTF-8", path);
    return g_strndup(text, size);
}

/* This does not use GKeyFile, which cannot give a value's line number and refuses a byte order
 * mark. */
static bool read_file(struct config *config, const char *path, GError **error)
{
    g_autofree char *text = read_text(path, error);
    if (!text)
        return false;
    size_t start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_autoptr(GString) plain = g_string_new(text + start);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", plain->str, G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++) {
        if (!read_line(config, lines[i], error)) {
            g_prefix_error(error, "%s:%zu: ", path, i + 1);
            return false;
        }
    }
    return true;
}

struct flags {
    char *values[SETTING_COUNT];
    gboolean switches[SETTING_COUNT];
    char *file;
    gboolean is_private;
    gboolean version;
};

static void flags_clear(struct flags *flags)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        g_free(flags->values[i]);
    g_free(flags->file);
}

static bool flags_parse(struct flags *flags, int argc, char **argv, GError **error)
{
    GOptionEntry entries[SETTING_COUNT + 4] = {
        [SETTING_COUNT] = {"config", 0, 0, G_OPTION_ARG_FILENAME, &flags->file,
                           "Read settings from here (" DEFAULT_FILE ")", "FILE"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &flags->version, "Show the version", NULL},
        {"private", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags->is_private, NULL, NULL},
    };
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        bool has_value = settings[i].placeholder;
        entries[i] = (GOptionEntry){
            .long_name = settings[i].name,
            .arg = has_value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
            .arg_data = has_value ? (void *)&flags->values[i] : &flags->switches[i],
            .description = settings[i].help,
            .arg_description = settings[i].placeholder,
        };
    }
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Samples every CPU and keeps a history for profctl.");
    g_option_context_add_main_entries(context, entries, NULL);

    /* GLib's parser reorders the array, so it gets a copy. */
    g_autofree char **rest = g_memdup2(argv, argc * sizeof *argv);
    char **parsed = rest;
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, &argc, &parsed, &cause))
        return error_set(error, ERROR_USAGE, "%s; see `profd --help`", cause->message);
    if (argc > 1)
        return error_set(error, ERROR_USAGE,
                         "unexpected argument '%s'; see `profd --help`, or use profctl to profile",
                         parsed[1]);
    return true;
}

static bool apply_flags(struct config *config, const struct flags *flags, GError **error)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *value = flags->switches[i] ? "true" : flags->values[i];
        if (value && !apply(config, &settings[i], value, ERROR_USAGE, error)) {
            g_prefix_error(error, "--");
            return false;
        }
    }
    return true;
}

struct config *config_load(int argc, char **argv, GError **error)
{
    __attribute__((cleanup(flags_clear))) struct flags flags = {0};
    if (!flags_parse(&flags, argc, argv, error))
        return NULL;
    if (flags.version) {
        puts("profd " PROFD_VERSION);
        exit(EXIT_SUCCESS);
    }

    scoped(config) config = g_new(struct config, 1);
    *config = (struct config){
        .socket = g_strdup(DEFAULT_SOCKET),
        .state_dir = g_strdup(DEFAULT_STATE_DIR),
        .frequency_hz = DEFAULT_FREQUENCY_HZ,
        .stalls = true,
        .is_private = flags.is_private,
    };
    bool has_file =
        !flags.is_private && (flags.file || g_file_test(DEFAULT_FILE, G_FILE_TEST_EXISTS));
    if (has_file && !read_file(config, flags.file ? flags.file : DEFAULT_FILE, error))
        return NULL;
    if (!apply_flags(config, &flags, error))
        return NULL;
    int64_t detail_ns =
        config->detail_retention_ns ?: config->retention_ns ?: DEFAULT_DETAIL_RETENTION_NS;
    config->retention_ns = config->retention_ns ?: DEFAULT_RETENTION_NS;
    config->detail_retention_ns = MIN(detail_ns, config->retention_ns);
    if (config->is_private)
        g_clear_pointer(&config->state_dir, g_free);
    return g_steal_pointer(&config);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_free(config->socket);
    g_free(config->state_dir);
    g_free(config);
}
