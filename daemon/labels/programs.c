/* An option belongs in `flag` or `valued` only if that holds for every program of its row. One that
 * is left out merely costs a label, whereas a wrong one can put a secret in history. */
#include "daemon/labels/programs.h"

#include <string.h>

#include "daemon/labels/screening.h"

#define SHORT_LINE_BYTES 2048
#define NAME_MAX_BYTES 48

#define PYTHON_FLAGS "-[bBdEiIOPqRsStuvx3]"
#define SHELL_FLAGS "[-+][aefhilmnpruvxBCEHP]"
#define PERL_FLAGS "-[acfnpsStTUwWXl0-7]"
#define RUBY_FLAGS "-[adlnpsSvw]"

#define C_SOURCES                                                                                \
    ".*\\.(c|i|cc|cp|cpp|cxx|c\\+\\+|C|CPP|ii|cppm|ixx|h|hh|hpp|hxx|m|mm|cu|s|S|sx|d|go|ad[bs]|" \
    "[fF](or|OR|pp|tn|77|90|95|03|08)?)"
/* GCC's temporary files have random names, which tell nothing. */
#define NOT_TEMPORARY "(?!(.*/)?cc[A-Za-z0-9]{6}\\.(.*\\.)?[so]\\z)"
/* Clang has a few options that begin like GCC's flags, and take the next argument. */
#define C_FLAGS                                                                                  \
    "-(?!X)[^=]+=.*|-[DUILlB].+|-i(system|quote|dirafter)[./].*|-[OW].*|-g(gdb|dwarf.*)?[0-9]?|" \
    "-[cSEHPvw]|-M[MPG]?|-(pipe|pthread|ansi|pedantic(-errors)?|nostdinc(\\+\\+)?|nostdlib|"     \
    "shared|static|pie|no-pie|rdynamic|pg|quiet|undef|lang-asm|-coverage)|"                      \
    "-f(?!ilelist|ramework|orce_load|.*-(dir|path|of|file|name|map|limit|threshold)\\z).+|"      \
    "-m(?!llvm|eabi|thread-model|odule-|ain-file|ultiply).+"

static struct program programs[] = {
    {"python pypy platform-python ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES,
     .flag = {.text = PYTHON_FLAGS "+|" PYTHON_FLAGS "*[WX].+"},
     .valued = {.text = PYTHON_FLAGS "*[WX]|--check-hash-based-pycs"},
     .module = {.text = PYTHON_FLAGS "*m.*"}, .last = {.text = "--"}},
    {"sh bash dash ash zsh ksh mksh ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES,
     .flag = {.text = SHELL_FLAGS "+|--(login|noprofile|norc|posix|verbose)"},
     .valued = {.text = SHELL_FLAGS "*o|--(rcfile|init-file)"}, .last = {.text = "--?"}},
    {"node nodejs ", PROGRAM_INTERPRETER, 2 * SHORT_LINE_BYTES,
     .flag =
         {.text =
              "--(?!eval|print|run|snapshot)[a-z0-9_-]+=.*|--no[-_][a-z_-]+|--(expose[-_]gc|"
              "inspect(-brk|-wait)?|enable-source-maps|(cpu-|heap-)?prof|jitless|watch|"
              "perf[-_](basic[-_])?prof([-_]only[-_]functions)?|interpreted-frames-native-stack|"
              "trace[-_](warnings|deprecation|uncaught|gc|opt|deopt)|preserve-symlinks(-main)?|"
              "(throw|pending)-deprecation|abort-on-uncaught-exception|harmony|"
              "use-(openssl|bundled|system)-ca|openssl-legacy-provider|"
              "experimental-(vm-modules|modules|strip-types|transform-types))"},
     .valued = {.text =
                    "-[rC]|--(require|import|(experimental-)?loader|conditions|env-file|title)"},
     .last = {.text = "--"}},
    {"java ", PROGRAM_INTERPRETER, ARGUMENTS_MAX_BYTES,
     .flag =
         {.text =
              "-[DX].+|-(agentlib|agentpath|javaagent|splash):.*|-(jar|server|client|showversion|"
              "noverify|[ed]sa|-enable-preview)|-(verbose|[ed]a|(en|dis)ableassertions)(:.*)?|"
              "--(?!module=)[a-z-]+=.*"},
     .valued = {.text =
                    "-(cp|classpath|p)|--(class-path|(upgrade-)?module-path|(add|limit)-modules|"
                    "add-(opens|exports|reads)|patch-module|enable-native-access|source)"},
     .module = {.text = "-m"}, .reads_response_files = true,
     .operand = {.text = ".*\\.(jar|war|java)|([\\w$]+[./])*[A-Za-z_][\\w$]*"}},
    {"perl ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES,
     .flag = {.text = PERL_FLAGS "+|" PERL_FLAGS "*([MmI]\\S+|i\\S*|C[0-9A-Z]*)"},
     .valued = {.text = PERL_FLAGS "*I"}, .last = {.text = "--"}},
    {"ruby ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES,
     .flag = {.text =
                  RUBY_FLAGS "+|" RUBY_FLAGS "*([IrCE]\\S+|W([0-2]|:\\S+)?)|--(en|dis)able[-=].+|"
                             "--[ymr]?jit"},
     .valued = {.text = RUBY_FLAGS "*[IrCE]"}, .last = {.text = "--"}},
    {"php ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES, .flag = {.text = "-[nqeHC]+|-[dcz].+"},
     .valued = {.text = "-[dcz]|--(define|php-ini)"}},
    {"lua luajit ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES, .flag = {.text = "-[iEWv]|-[lj].+|-O.*"},
     .valued = {.text = "-[lj]"}, .last = {.text = "--"}},
    {"tclsh ", PROGRAM_INTERPRETER, SHORT_LINE_BYTES, .valued = {.text = "-encoding"}},

    /* Here many options that look like flags take a value, but the source follows "-x LANGUAGE". */
    {"clang clang++ ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES, .first_argument = "-cc1",
     .operand = {.text = C_SOURCES}},
    {"gcc g++ cc c++ clang clang++ gfortran ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES,
     .may_have_target = true, .flag = {.text = C_FLAGS "|-MM?D"}, .operand = {.text = C_SOURCES}},
    /* Unlike GCC's driver, its compilers take a value after -MD. */
    {"cc1 cc1plus cc1obj cc1objplus f951 d21 go1 gnat1 ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES,
     .flag = {.text = C_FLAGS}, .operand = {.text = NOT_TEMPORARY C_SOURCES}},
    {"as nasm yasm ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES, .may_have_target = true,
     .flag = {.text = "--(32|64|x32|gdwarf-?[0-9]|noexecstack)|-[gW]|-[^=]+=.*|-[ID].+"},
     .operand = {.text = NOT_TEMPORARY ".*\\.(s|S|asm)"}},
    {"rustc clippy-driver ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES,
     .flag = {.text = "-[Ogv]|--test|-[^=]+=.*|-[CZLlAWD].+"}, .operand = {.text = ".*\\.rs"}},
    {"compile asm ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES, .folder = "/pkg/tool/",
     .flag = {.text = "-(pack|complete|std|nolocalimports|shared|race|gensymabis|[+Nl])|-[^=]+=.*"},
     .operand = {.text = ".*\\.(go|s)"}},
    {"javac ", PROGRAM_COMPILER, ARGUMENTS_MAX_BYTES,
     .flag = {.text = "-(g|nowarn|verbose|deprecation|parameters|Werror|Xlint|-enable-preview)|"
                      "-(g|proc|implicit|Xlint):.*|-J.+|--[^=]+=.*"},
     .operand = {.text = ".*\\.java"}},

    {"ld ld.bfd ld.gold gold ld.lld ld.mold mold rust-lld wasm-ld collect2 ", PROGRAM_LINKER,
     ARGUMENTS_MAX_BYTES, .may_have_target = true, .operand = {.text = NOT_TEMPORARY ".*"}},
    {"link ", PROGRAM_LINKER, SHORT_LINE_BYTES, .folder = "/pkg/tool/"},
};

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* True if `text` is empty, or a version such as "3.13t" or "-12". It must not take "ld-2.31.so" for
 * the linker: that is glibc's loader, whose arguments are those of any program. */
static bool is_version(const char *text)
{
    static struct word_pattern version = {.text = "-?[0-9]+(\\.[0-9]+)*[a-z]{0,2}"};
    return !*text || word_pattern_matches(&version, text);
}

/* A target ends in a system or an ABI. Otherwise "copy-to-gold" would be a linker. */
static bool is_target(const char *name, size_t length)
{
    static struct word_pattern target = {
        .text = "avr-|([a-z0-9_.]+-){1,3}(linux|elf|none|eabi|gnu|musl|uclibc|android|mingw|cygwin|"
                "wasi|darwin|[a-z]+bsd)[a-z0-9_.]*-"};
    g_autofree char *prefix = g_strndup(name, length);
    return word_pattern_matches(&target, prefix);
}

/* True if `name` is one of the program's names, with or without a version. */
static bool is_listed(const struct program *program, const char *name)
{
    for (const char *known = program->names, *end; (end = strchr(known, ' ')); known = end + 1)
        if (strncmp(name, known, end - known) == 0 && is_version(name + (end - known)))
            return true;
    return false;
}

static bool has_name(const struct program *program, const char *name)
{
    if (is_listed(program, name))
        return true;
    for (const char *dash = name; program->may_have_target && (dash = strchr(dash, '-'));) {
        dash++;
        if (is_listed(program, dash) && is_target(name, dash - name))
            return true;
    }
    return false;
}

/* Prefers a name as it is listed, or "cc1" would be version 1 of "cc". */
static bool is_exact(const struct program *program, const char *name)
{
    size_t length = strlen(name);
    for (const char *known = program->names, *end; (end = strchr(known, ' ')); known = end + 1)
        if ((size_t)(end - known) == length && memcmp(name, known, length) == 0)
            return true;
    return false;
}

struct program *program_find(const char *path, const char *first_argument)
{
    const char *name = path_base_name(path);
    if (strlen(name) >= NAME_MAX_BYTES)
        return NULL;
    struct program *found = NULL;
    for (struct program *each = programs; each < programs + G_N_ELEMENTS(programs); each++) {
        if ((each->folder && !strstr(path, each->folder)) ||
            (each->first_argument && g_strcmp0(each->first_argument, first_argument) != 0))
            continue;
        if (is_exact(each, name))
            return each;
        if (!found && has_name(each, name))
            found = each;
    }
    return found;
}

void programs_list_stems(void (*visit)(void *context, uint32_t stem, uint32_t max_bytes),
                         void *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        struct program_stem stem = {0};
        for (const char *next = programs[i].names; *next; next++) {
            if (*next != ' ') {
                program_stem_add(&stem, *next);
                continue;
            }
            visit(context, stem.hash, programs[i].max_bytes);
            stem = (struct program_stem){0};
        }
    }
}
