libprofd(3)

# NAME

libprofd, profd_mark, profd_begin, profd_end, profd_suspend, profd_resume - annotate a program's own
profile, and leave parts of it out

# SYNOPSIS

```
#include <profd.h>

void profd_mark(const char *name);
void profd_begin(const char *name);
void profd_end(void);
void profd_suspend(enum profd_scope scope);
void profd_resume(enum profd_scope scope);
```

Compile and link with *$(pkg-config --cflags --libs profd)*. With *-DPROFD_DISABLE* the calls
compile to nothing, their arguments are not evaluated, and no library is needed.

# DESCRIPTION

*profd_mark*() adds a mark: a named point in time. *profctl timeline* shows marks, and
*--since mark:*_NAME_ starts a range at one.

*profd_begin*() and *profd_end*() enclose a region of the calling thread, for *profctl regions* and
*--region*. Regions nest. *profd_end*() without a matching *profd_begin*() is ignored, and a region
that never ends is not stored.

Views leave out the samples taken between *profd_suspend*() and *profd_resume*(), unless
*--include-suspended* is given. The _scope_ is *PROFD_THREAD* or *PROFD_PROCESS*. Calls nest,
separately for each scope, and a resume without a matching suspend is ignored. Each sample is checked
against the exact times of the calls, however short the suspension. A thread may exit while it is
suspended.

With *--wall*, a wait is split at each suspend and resume. If the state changes over 64 times in one
second of one wait, the suspended share of that wait is estimated. It is also estimated for a thread that
waits so often that only some of its waits get a stack, and for short waits in history.

A name is copied, up to *PROFD_NAME_MAX* (100) bytes; a longer name is truncated at a UTF-8 character
boundary. NULL and "" are shown as *[unnamed]*.

Every call is thread-safe and async-signal-safe, never blocks, and preserves _errno_. The library starts
no thread, installs no signal handler and keeps no file descriptor open. A call writes to a buffer of
2 MiB that is shared with *profd*(8), with no system call. If no daemon is running, a call does nothing.

The first call connects to the daemon. While there is no daemon, later calls try again, at most once a
second. If the daemon exits, the retries start within 3 seconds. On connecting, the library tells the new
daemon which threads are suspended. So a restarted daemon learns of a suspension only when some thread of
the program makes a call.

The child of *fork*(2) inherits the suspension state of the thread that forked it, but none of that
thread's regions. *execve*(2) ends every suspension and region.

# LIMITS

Calls past a limit are dropped, and *profctl* reports them as lost marks.

- The shared buffer holds about 49,000 marks, 32,000 regions or 63,000 suspensions, with short names.
  The daemon reads it once a second, and 20 times a second while it fills fast.
- Each second, a process may make 100,000 marks and regions with 2,000 different names, and about
  250,000 suspensions. One user's processes together may make twice as many, with 8,000 names.
- A user other than root may store 1,000 marks and regions a second on average, in bursts of up to
  2,000,000. Names count too: in each batch that the daemon stores, about once a second, each different
  name counts as one more mark for every 8 bytes. Suspensions do not count.
- Regions nest 64 deep. A process may have 8,192 open regions, and a user 65,536.
- A process may have 8,192 threads that are suspended or were suspended in the last 2 seconds, and a
  user 65,536.
- An ordinary user may have 512 processes connected.

Dropping marks does not affect suspension. If suspensions themselves are dropped, their time counts as
not suspended, but the latest state is still recorded, for up to 4,096 threads.

The shared buffer is made of cells. A call takes one cell, plus one for each 12 bytes of its name, rounded
up. The daemon reads at most 500,000 cells a second from a process, and twice as many from a user. It
reads any further cells up to a second late. Samples that are stored meanwhile get the last suspension
state that was read, which may be wrong. Each suspend or resume that was read too late for those samples
counts as a lost mark.

# ENVIRONMENT

A setuid program ignores these variables.

*PROFD_SOCKET*
	The daemon's socket. The default is _/run/profd/socket_; *profctl record* sets it.

*PROFD_DEBUG*
	If set to 1, the library explains on standard error why its calls do nothing.

# EXAMPLE

```
while (running) {
    profd_begin("frame");
    draw();
    profd_end();

    profd_suspend(PROFD_THREAD);
    spin_until_next_frame();
    profd_resume(PROFD_THREAD);
}
```

# SEE ALSO

*profctl*(1), *profd*(8)
