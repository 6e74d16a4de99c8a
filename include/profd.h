/*
 * Lets a program add marks to its own profile, and leave parts of its work out of the profile. See
 * libprofd(3).
 *
 * Every call is safe in any thread and in a signal handler, never blocks, and preserves errno. If
 * profd is not running, the calls do nothing. Define PROFD_DISABLE to compile the calls away.
 */
#ifndef PROFD_H
#define PROFD_H

/* The longest name, in bytes. A longer name is cut at a UTF-8 character boundary. */
#define PROFD_NAME_MAX 100

enum profd_scope {
    PROFD_THREAD = 0,
    PROFD_PROCESS = 1
};

#ifdef PROFD_DISABLE

#define profd_mark(name) ((void)sizeof(!(name)))
#define profd_begin(name) ((void)sizeof(!(name)))
#define profd_end() ((void)0)
#define profd_suspend(scope) ((void)sizeof(scope))
#define profd_resume(scope) ((void)sizeof(scope))

#else

#ifdef __cplusplus
extern "C" {
#endif

/* Marks the current time. The name is copied; NULL and "" appear as "[unnamed]". */
void profd_mark(const char *name);

/* Begin and end a named region on the calling thread. Regions nest, and an end with no begin is
 * ignored. */
void profd_begin(const char *name);
void profd_end(void);

/* Views leave out the samples between a suspend and its resume. Calls nest, separately for each
 * scope, and a resume with no suspend is ignored. */
void profd_suspend(enum profd_scope scope);
void profd_resume(enum profd_scope scope);

#ifdef __cplusplus
}
#endif

#endif
#endif
