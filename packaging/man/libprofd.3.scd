libprofd(3)

# NAME

libprofd, profd_mark, profd_begin, profd_end, profd_suspend, profd_resume - mark a program's own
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

*profd_mark*() names a moment. It shows in *profctl timeline*, and works as *--since mark:*_NAME_.

*profd_begin*() and *profd_end*() enclose a region of the calling thread, for *profctl regions* and
*--region*. Regions nest. An end with no begin is ignored, and a region that never ends is not kept.

*profd_suspend*() and *profd_resume*() enclose what views leave out, unless they are given
*--include-suspended*. The _scope_ is *PROFD_THREAD* or *PROFD_PROCESS*. Calls nest, each scope by
itself, and a resume with no suspend is ignored. Each sample is classed by the state at its own
instant, however short the suspension. A thread may exit while it is suspended.

With *--wall*, a wait is split where the state changes. Past 64 changes in one second of one wait,
its suspended share is estimated, as it is for a thread whose waits are so many that they are thinned.

A name is copied, up to *PROFD_NAME_MAX* (100) bytes; a longer one is cut at a UTF-8 character
boundary. NULL and "" read as *[unnamed]*.

Every call is safe in any thread and in a signal handler, never waits, and leaves _errno_ alone. The
library starts no thread, handles no signal and keeps no descriptor open. A call writes to a ring of
2 MiB that is shared with *profd*(8), with no system call. With no daemon it does nothing.

The first call connects. While there is no daemon, or within 3 seconds of its end, a call tries
again, at most once a second. A new daemon is told who is suspended, so it learns of that only when
some thread of the program makes a call.

The child of *fork*(2) is as suspended as the thread that forked it, and has none of its regions.
*execve*(2) ends every suspension and region.

# LIMITS

What is past a limit is dropped, and *profctl* reports it as lost marks.

- The ring holds about 49,000 marks, 32,000 regions or 63,000 suspensions, with short names. It is
  read once a second, and 20 times a second while it fills fast.
- Each second, a process may make 100,000 marks and regions with 2,000 different names, and about
  250,000 suspensions. One user's processes together may make twice as many.
- A user other than root may store 1,000 marks and regions a second, with 2,000,000 saved up. Each
  time that the daemon stores, about once a second, each different name counts as one more for every
  8 bytes. Suspensions do not count.
- Regions nest 64 deep. A process may have 8,192 open, and a user 65,536.
- A process may have 8,192 threads that are suspended or were in the last 2 seconds, and a user
  65,536.
- An ordinary user may have 512 processes connected.

Marks that are dropped leave suspension exact. In a flood of suspensions, those that were dropped
count as not suspended, and the latest state still stands, for up to 4,096 threads.

The daemon reads 500,000 cells a second from a process, and twice as many from a user. A call takes
one cell, and one more for each 12 bytes of its name, or part of them. Past that, the rest is read up
to a second late. Samples that are stored meanwhile are classed by the last state that was read,
which may be wrong. Each suspend or resume that was read too late for them counts as a lost mark.

# ENVIRONMENT

A setuid program ignores these.

*PROFD_SOCKET*
	The daemon's socket. The default is _/run/profd/socket_; *profctl record* sets it.

*PROFD_DEBUG*
	With 1, says on standard error why calls do nothing.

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
