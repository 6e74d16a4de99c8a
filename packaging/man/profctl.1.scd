profctl(1)

# NAME

profctl - show where CPU time goes, now or in the past

# SYNOPSIS

*profctl* _COMMAND_ [_OPTION_...]

# DESCRIPTION

*profctl* gets samples from *profd*(8) or from a saved profile, and shows them in milliseconds and
percent. A stack that does not reach its root is shown under *[incomplete]*, and a report's header
counts every lost sample. Root and group *profd* see every process; anyone else sees their own.

*profctl --help* lists the commands, *profctl* _COMMAND_ *--help* (or *-h*) the options that one
takes, and *profctl --version* shows the version.

# GETTING SAMPLES

These print the call tree, or write a file. Without *-o* or *--format*, *record* and *attach* also
keep _profile.profd_ in the current folder, and move an earlier one to _profile.profd.old_.

*record* [*--user* _NAME_] -- _COMMAND_...
	Run a command, as user _NAME_ if given, and profile it and its descendants. When no profd
	answers, start a private one, which needs root.

*attach* _PID_ [*--duration* _D_]
	Profile a running process and its descendants until it exits, _D_ passes, or Ctrl-C.

*dump*
	Look back in history: by default, over the 60 seconds before *--until*, or before now.

*export* *-i* _FILE_
	Show a saved profile, or write it in another format.

*record* and *attach* also take:

*--frequency* _HZ_
	Samples a second. The default is 999; root may ask for up to 10000.

*--wall*
	Count time spent waiting too.

*--no-children*
	Leave out the processes that it starts.

# VIEWS

Each reads *-i* _FILE_, or else history as *dump* does.

*tree* [*--inverted*]
	Show the call tree. Inverted, it starts from what was running and goes up to its callers.

*functions*
	Rank functions by self time.

*source* _FUNCTION_ [*--asm*] [*--source-path* _DIR_]
	Show a function's source, with each line's self time, and its total time with inlined and
	called code. *--asm* adds the instructions, if the binary still has the build-id that ran.
	Source comes from the saved profile, or else from under each _DIR_, or else from where it was
	built; a binary is looked for under _DIR_ too. The limits are 16 MiB and 500,000 lines for a
	source file, and 1 GiB for a binary.

# COMPARING PROFILES

*diff* _OLD_ _NEW_ [*--fail-above* _PERCENT_]
	Rank functions and paths by their change in self time between two saved profiles. Filters
	apply to both, and *--min* is about the size of the change. A *~* marks a change within sampling
	noise, which does not cover a program that takes a different time on each run.

	Functions match by name and module, also when the program was renamed or a library's version
	changed. Code with no symbol matches within one build only; otherwise it is summed up as
	_MODULE_+[unnamed].

	With *--fail-above*, exit 3 when the filtered CPU time grew by more than _PERCENT_, beyond
	sampling noise. Exit 1 when a profile is cut short or has no samples, or neither has 100.

# THE DAEMON

*status*
	Show how profd samples, what it holds and has lost, and what it costs.

# INPUT AND OUTPUT

*-i*, *--input* _FILE_
	Read a saved profile; - is standard input.

*-o*, *--output* _FILE_
	Write a file, whole or not at all, in the format of its extension.

*--format* _NAME_
	Write this format, whatever the extension; without *-o*, to standard output.

*--no-source*
	Leave source code out. Otherwise a _profd_ or _html_ file carries the functions that have at
	least 0.1% of the time, up to 2,000 of them or 8 MiB.

*--json*
	Print JSON.

*--depth* _N_
	Show _N_ levels of a tree; processes are the first.

*--min* _PERCENT_
	Leave out what has less of the time.

*--socket* _PATH_
	The daemon's socket.

# FORMATS

*profd* (_.profd_)
	Everything; it reads on any machine.

*folded* (_.folded_)
	One line a stack, for flame graphs: _process_;_root_;...;_leaf_ _MICROSECONDS_.

# FILTERS

Every command that shows or writes samples takes these. Repeats of one filter mean any of them;
different filters must all hold.

*--since* _T_, *--until* _T_
	Only this range of time. Of several, the last counts.

*--pid* _N_, *--tid* _N_
	Only this process, or this thread.

*--process* _GLOB_, *--thread* _GLOB_
	Only processes, or threads, of this name.

*--unit* _GLOB_
	Only this systemd unit.

*--include-suspended*
	Also samples taken while the program had suspended profiling.

# TIMES

10s, 1.5m, 1h30m, 1d
	That long ago; in a file, that long before its end.

\+2s
	After a file's start.

03:10, 14:03:20.250
	The latest such local time.

2026-03-01T14:03, today, yesterday
	As in *journalctl*(1).

mark:_NAME_, load:_LIBRARY_, start:_PROCESS_
	The latest such event.

# ENVIRONMENT

*PROFD_SOCKET*
	The daemon's socket, in place of _/run/profd/socket_. *--socket* overrides it.

*NO_COLOR*
	Turns colour off.

*COLUMNS*
	The width of reports.

# EXIT STATUS

0 on success, also when no sample matches; 1 on failure; 2 on wrong usage; 3 when the gate of
*diff* fails. *record* exits with its command's status, as a shell would. A file that is cut short gives its readable part, a warning and
status 1.

# EXAMPLES

```
profctl record -- make -j8
profctl attach 812 --duration 10s -o nginx.profd
profctl dump --since 03:10 --until 03:15 --unit nginx
profctl tree --inverted -i nginx.profd
```

# SEE ALSO

*profd*(8), *profd.conf*(5)
