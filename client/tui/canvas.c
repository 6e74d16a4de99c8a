#include "client/tui/canvas.h"

#include <curses.h>
#include <signal.h>

#include "client/output/text/shorten.h"
#include "client/present/escape.h"
#include "common/error.h"

#define DEFAULT (-1)
#define ESCAPE_DELAY_MS 50
#define INSTEAD "use `profctl functions` or `profctl tree`"

struct pen {
    short foreground;
    short background;
    attr_t attributes;
};

/* Each ink has three forms: for 256 colours (readable on light and dark backgrounds), for eight
 * colours, and for no colour. */
static const struct {
    struct pen rich;
    struct pen basic;
    attr_t plain;
} inks[INK_COUNT] = {
    {{DEFAULT, DEFAULT, 0}, {DEFAULT, DEFAULT, 0}, 0},
    {{DEFAULT, DEFAULT, A_BOLD}, {DEFAULT, DEFAULT, A_BOLD}, A_BOLD},
    {{244, DEFAULT, 0}, {DEFAULT, DEFAULT, A_DIM}, A_DIM},
    {{74, DEFAULT, 0}, {COLOR_CYAN, DEFAULT, 0}, A_BOLD},
    {{172, DEFAULT, 0}, {COLOR_YELLOW, DEFAULT, 0}, A_BOLD},
    {{72, DEFAULT, 0}, {COLOR_GREEN, DEFAULT, 0}, 0},
    {{140, DEFAULT, 0}, {COLOR_MAGENTA, DEFAULT, 0}, 0},
    {{68, DEFAULT, 0}, {COLOR_BLUE, DEFAULT, 0}, 0},
    {{137, DEFAULT, 0}, {COLOR_GREEN, DEFAULT, 0}, 0},
    {{208, DEFAULT, 0}, {COLOR_YELLOW, DEFAULT, 0}, 0},
    {{203, DEFAULT, A_BOLD}, {COLOR_RED, DEFAULT, A_BOLD}, A_BOLD},
    {{16, 213, 0}, {COLOR_WHITE, COLOR_MAGENTA, A_BOLD}, A_UNDERLINE | A_BOLD},
    {{16, 74, A_BOLD}, {COLOR_BLACK, COLOR_CYAN, 0}, A_REVERSE | A_BOLD},
    {{16, 114, A_BOLD}, {COLOR_BLACK, COLOR_GREEN, 0}, A_REVERSE | A_BOLD},
    [INK_HIGHLIGHT] = {{38, DEFAULT, 0}, {COLOR_CYAN, DEFAULT, 0}, A_BOLD},
    {{178, DEFAULT, 0}, {COLOR_YELLOW, DEFAULT, 0}, A_BOLD},
    {{71, DEFAULT, 0}, {COLOR_GREEN, DEFAULT, 0}, A_BOLD},
    {{160, DEFAULT, 0}, {COLOR_RED, DEFAULT, 0}, A_BOLD},
    {{170, DEFAULT, 0}, {COLOR_MAGENTA, DEFAULT, 0}, A_BOLD},
    {{33, DEFAULT, 0}, {COLOR_BLUE, DEFAULT, 0}, A_BOLD},
    [INK_BOX_HIGHLIGHT] = {{16, 80, 0}, {COLOR_BLACK, COLOR_CYAN, 0}, A_REVERSE},
    {{16, 226, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_REVERSE},
    {{16, 114, 0}, {COLOR_BLACK, COLOR_GREEN, 0}, A_REVERSE},
    {{231, 160, 0}, {COLOR_WHITE, COLOR_RED, 0}, A_REVERSE},
    {{231, 127, 0}, {COLOR_WHITE, COLOR_MAGENTA, 0}, A_REVERSE},
    {{231, 26, 0}, {COLOR_WHITE, COLOR_BLUE, 0}, A_REVERSE},
    [INK_BOX_FLAME] = {{16, 208, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 209, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 214, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 215, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 216, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 173, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    [INK_BOX_SCRIPT] = {{16, 151, 0}, {COLOR_GREEN, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 108, 0}, {COLOR_GREEN, COLOR_WHITE, 0}, A_REVERSE},
    [INK_BOX_KERNEL] = {{16, 146, 0}, {COLOR_MAGENTA, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 110, 0}, {COLOR_BLUE, COLOR_WHITE, 0}, A_REVERSE},
    {{253, 240, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_REVERSE},
    {{16, 231, A_BOLD}, {COLOR_WHITE, COLOR_BLACK, A_BOLD}, A_BOLD | A_UNDERLINE},
};

bool canvas_check(GError **error)
{
    if (isatty(STDIN_FILENO) && terminal_of(stdout).interactive)
        return true;
    return error_set(error, ERROR_FAILED, "top needs a terminal: " INSTEAD ", or `ssh -t`");
}

static void restore_and_die(int number)
{
    endwin();
    raise(number);
}

/* Restores the terminal on a crash. The caller handles the signals that ask top to quit, and
 * ncurses handles Ctrl-Z. */
static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGILL,  SIGPIPE, SIGSEGV,
                                SIGSYS,  SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    struct sigaction restoring = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction earlier;
        if (sigaction(fatal[i], NULL, &earlier) == 0 && earlier.sa_handler == SIG_DFL)
            sigaction(fatal[i], &restoring, NULL);
    }
}

#ifdef __SANITIZE_ADDRESS__
/* newterm() leaks this allocation when it does not know the terminal type. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:new_prescr";
}
#endif

struct canvas *canvas_open(GError **error)
{
    /* If these variables are set, ncurses ignores changes to the terminal's size. */
    g_unsetenv("COLUMNS");
    g_unsetenv("LINES");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return error_set(
            error, ERROR_FAILED,
            "the terminal '%s' is not known here: set TERM=xterm-256color, or " INSTEAD,
            g_getenv("TERM") ?: "");
    catch_fatal_signals();
    struct canvas *canvas = g_new0(struct canvas, 1);
    canvas->screen = screen;
    canvas->terminal = terminal_of(stdout);
    canvas->terminal.colour = canvas->terminal.colour && has_colors() && start_color() == OK;
    if (canvas->terminal.colour)
        use_default_colors();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    canvas_measure(canvas);
    return canvas;
}

void canvas_free(struct canvas *canvas)
{
    endwin();
    delscreen(canvas->screen);
    g_free(canvas);
}

void canvas_measure(struct canvas *canvas)
{
    getmaxyx(stdscr, canvas->height, canvas->width);
}

void canvas_clear(struct canvas *canvas)
{
    canvas->background = BACKGROUND_NONE;
    erase();
}

void canvas_show(struct canvas *)
{
    refresh();
}

static void set_ink(const struct canvas *canvas, enum ink ink)
{
    bool is_rich = canvas->terminal.colour && COLORS >= 256;
    struct pen pen = is_rich                   ? inks[ink].rich
                     : canvas->terminal.colour ? inks[ink].basic
                                               : (struct pen){DEFAULT, DEFAULT, inks[ink].plain};
    if (is_rich && canvas->background && pen.background == DEFAULT) {
        pen.background = canvas->background == BACKGROUND_BAR ? 236 : 238;
        pen.foreground = pen.foreground == DEFAULT ? 255 : ink == INK_FAINT ? 249 : pen.foreground;
    } else if (canvas->background == BACKGROUND_CURSOR && pen.background == DEFAULT) {
        pen = (struct pen){DEFAULT, DEFAULT, (pen.attributes & ~A_DIM) | A_REVERSE};
    }
    int pair = canvas->terminal.colour ? alloc_pair(pen.foreground, pen.background) : 0;
    attr_set(pen.attributes, (short)MAX(pair, 0), NULL);
}

int canvas_put(struct canvas *canvas, int y, int x, enum ink ink, const char *text)
{
    g_autofree char *safe = escape_for_terminal(text);
    if (x < 0 || move(y, x) == ERR)
        return x;
    set_ink(canvas, ink);
    for (const char *at = safe; *at; at = g_utf8_next_char(at)) {
        wchar_t character = (wchar_t)g_utf8_get_char(at);
        /* Use wcwidth(), as ncurses does. It returns -1 for characters that the locale lacks. */
        if (wcwidth(character) < 0)
            character = L'?';
        if (x + wcwidth(character) > canvas->width)
            return canvas->width;
        addnwstr(&character, 1);
        x += wcwidth(character);
    }
    return x;
}

int canvas_print(struct canvas *canvas, int y, int x, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return canvas_put(canvas, y, x, ink, text);
}

int canvas_put_name(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *name)
{
    if (width < 4)
        return x;
    g_autofree char *fitted = shorten_function(&canvas->terminal, name, width);
    return canvas_put(canvas, y, x, ink, fitted);
}

int canvas_put_label(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *text)
{
    if (width < 4)
        return x;
    g_autofree char *fitted = shorten_text(&canvas->terminal, text, width);
    return canvas_put(canvas, y, x, ink, fitted);
}

int canvas_put_start(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *text)
{
    g_autofree char *safe = escape_for_terminal(text);
    if (terminal_width(safe) <= width)
        return canvas_put(canvas, y, x, ink, safe);
    char *end = safe;
    for (int used = 0; (used += terminal_character_width(g_utf8_get_char(end))) < width;)
        end = g_utf8_next_char(end);
    *end = '\0';
    return canvas_print(canvas, y, x, ink, "%s%s", safe, canvas_glyph(canvas, "…", "~"));
}

void canvas_fill(struct canvas *canvas, int y, int x, int width, enum ink ink, const char *glyph)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < width; i++)
        g_string_append(text, glyph);
    canvas_put(canvas, y, x, ink, text->str);
}

const char *canvas_glyph(const struct canvas *canvas, const char *unicode, const char *ascii)
{
    return canvas->terminal.unicode ? unicode : ascii;
}

enum ink ink_of_colour(enum colour colour)
{
    return colour ? INK_HIGHLIGHT + colour - 1 : INK_PLAIN;
}

enum ink ink_of_reason(enum wait_reason reason)
{
    switch (reason) {
    case WAIT_LOCK:
        return ink_of_colour(COLOUR_RED);
    case WAIT_DISK:
    case WAIT_PAGE:
        return ink_of_colour(COLOUR_MAGENTA);
    case WAIT_CPU:
        return ink_of_colour(COLOUR_YELLOW);
    default:
        return INK_WAITING;
    }
}

enum ink ink_of_function(const struct function *function)
{
    static const enum ink of_kind[] = {
        [FUNCTION_USER] = INK_PLAIN,      [FUNCTION_KERNEL] = INK_KERNEL,
        [FUNCTION_PROCESS] = INK_STRONG,  [FUNCTION_INCOMPLETE] = INK_WARNING,
        [FUNCTION_OFF_CPU] = INK_WAITING,
    };
    return function->is_script ? INK_SCRIPT : of_kind[function->kind];
}
