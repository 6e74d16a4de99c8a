/*
 * Lets a program mark its own profile, and leave parts of itself out of it: see libprofd(3).
 *
 * Every call is safe in any thread and in a signal handler, never blocks, and leaves errno alone.
 * With no profd running, it does nothing. Define PROFD_DISABLE to compile the calls away.
 */
#ifndef PROFD_H
#define PROFD_H

/* In bytes. A longer name is cut at a UTF-8 character boundary. */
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

/* A moment. The name is copied; NULL and "" read as "[unnamed]". */
void profd_mark(const char *name);

/* A region on this thread. Regions nest, and an end with no begin is ignored. */
void profd_begin(const char *name);
void profd_end(void);

/* Views leave out what is sampled in between. Calls nest, each scope by itself, and a resume with
 * no suspend is ignored. */
void profd_suspend(enum profd_scope scope);
void profd_resume(enum profd_scope scope);

#ifdef __cplusplus
}
#endif

#endif
#endif
