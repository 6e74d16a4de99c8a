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
	Samples a second. The default is 999; root and group *profd* may ask for up to 10000.

*--wall*
	Count time off the CPU too, whether blocked or preempted, under the stack at
	which the thread left it and ending in *[off-cpu]*. Every wait is timed. Past
	about 500 a second in a thread, short ones are put down to a random few of
	like length, and long ones still get their own stack. Waits are not kept in
	history. It needs BPF.

*--no-children*
	Leave out the processes that it starts.

# VIEWS

Each reads *-i* _FILE_, or else history as *dump* does.

*tree* [*--inverted*]
	Show the call tree. Its roots are processes, also when it is inverted: then each has the
	functions that were running below it, and their callers below those.

*functions*
	Rank functions by self time.

*callers* _FUNCTION_
	Split a function's time among its callers and its callees, by call site, and name the heaviest
	path to it. Under recursion a stack counts once: for the caller of the outermost call and the
	callee of the innermost. _FUNCTION_ must fit one function: see *FUNCTIONS*.

*source* _FUNCTION_ [*--asm*] [*--source-path* _DIR_]
	Show a function's source, with each line's self time, and its total time with inlined and
	called code. *--asm* adds the instructions, if the binary still has the build-id that ran.
	Source comes from the saved profile, or else from under each _DIR_, or else from where it was
	built; a binary is looked for under _DIR_ too.

*timeline* [*--threads*] [*--totals*]
	Draw a track for each process, or with *--threads* each thread: its CPU time and its waiting,
	the functions that dominate each stretch, and its start, execs, library loads and exit. Time in
	the kernel counts for the function that entered it. Marks, gaps and losses are drawn too, and
	the peak is printed as a range to paste. The ten busiest tracks are drawn, unless *--min* is given.

	Processes of one name that each lasted under a fifth of the range share a track, and so do
	such threads; *--pid*, *--tid* or a shorter range separates them. A stretch on a CPU is named
	only if it has 8 samples and the function's share is above a third by more than chance. From 30
	samples on, the share is given. Loads are of the time that has data.

	For a range of history over 10 minutes, or with *--totals*, it draws the stored 10-second totals:
	the machine's, and those of the ten names with the highest peaks. Totals honour *--pid*,
	*--process* and *--unit*. Any other filter, and *--threads*, reads every sample instead.

*processes* [*--libraries*]
	Show the family tree, with ancestors that have exited or were never sampled: start, execs, exit,
	CPU time, and when each library was loaded and first ran. What is unknown is left blank. A large
	family shows only the libraries that were loaded late, unless *--libraries* is given.

*regions* [*--slower-than* _D_]
	Show the count, total, median, 99th percentile and maximum of the regions of each name, which a
	program makes with *libprofd*(3). These are elapsed times, measured and not sampled. A region
	counts once it has ended, and with its whole length if it touches the range. *--slower-than*
	also lists each slow one, with a range to paste.

# THE TERMINAL UI

*top* [*--source-path* _DIR_]
	Explore *-i* _FILE_, or else the last minute, live: functions, the call tree, a flame graph,
	callers and source, under a timeline. *--since* sets how much it shows; with *--until*, or
	over ten minutes, it starts paused. It waits for a daemon that restarts. It needs a terminal
	of at least 40 by 13.

*1* to *5*, *Tab*
	Choose a pane. Callers and source are about the function under the cursor; *s* is *5*.

Arrows, *j*, *k*, *Page Up*, *Page Down*, *Home*, *End*
	Move. In the tree, right opens a node and left closes it; *e* opens the heaviest path.

*Enter*, *Space*
	Show a function's callers, open a node, zoom into a box, or go to the next hottest line.

*i*, *o*
	Invert the tree and the flame graph; order functions by self time or by total time.

*/*, *n*, *N*
	Search for a part of a name, in any case; go to the next match, or the previous.

*f*, *h*, *c*, *z*
	Focus on, hide, colour or collapse the path under the cursor. The capital letter means its
	function, wherever that is called. Again takes it back, or gives the next colour. A focus
	replaces earlier ones, and *--focus*.

*t*, *v*, *x*, *u*
	Pick threads; list the filters, and what the figures lack; remove the filters; undo.

*[*, *]*, *{*, *}*
	Choose a range on the timeline and move it; make it shorter or longer. Dragging chooses one too.

*+*, *-*, *<*, *>*
	Zoom the timeline in, to the range if there is one, or out; move it. Over ten minutes of
	history it draws total CPU time, which only *--pid*, *--process* and *--unit* narrow, and the
	panes show a range of at most ten minutes.

*p*, *Esc*, *?*, *q*
	Pause, or return to the present; end a search, zoom or range; list the keys; quit.

What is focused, hidden, coloured or collapsed by key is kept in a view file, which *top* applies
when it starts and any command takes with *--view*: _FILE_.view beside a profile, or else
_~/.local/state/profd/top.view_ (under *XDG_STATE_HOME*, if that is set). *top* ignores times in
it, and rewrites it without comments. Ranges, threads and the command line's filters are not kept.

# COMPARING PROFILES

*diff* _OLD_ _NEW_ [*--per* run|second] [*-o* _FILE_.html] [*--fail-above* _PERCENT_]
	Rank functions and paths by their change in self time between two saved profiles. Filters
	apply to both, and *--min* is about the size of the change. A *~* marks a change within sampling
	noise, which does not cover a program that takes a different time on each run.

	Two runs (*record*) are compared in total, and two stretches of time (*dump*, *attach*) per second
	of data. Any other pair is compared in total, with a warning if their lengths differ by over 2%.
	The header says which, and *--per* overrides it. A profile with no data for its whole range
	cannot be compared per second.

	Functions match by name, parameters and module, also when the program was renamed or a library's
	version changed. Several of one name match by their files. Code with no symbol matches within
	one build only; otherwise it is summed up as _MODULE_+[unnamed].

	With *-o*, write a page in place of the text: a flame graph that is red where time grew, blue
	where it shrank and grey within noise, and a table of the functions.

	With *--fail-above*, exit 3 when the filtered CPU time grew by more than _PERCENT_, beyond
	sampling noise. Exit 1 when a profile is cut short or has no samples, or neither has 100.

# THE DAEMON

*status*
	Show how profd samples, what it holds and has lost, and what it costs.

*mark* _NAME_
	Name this moment, in up to 100 bytes, in history and in running recordings. Everyone sees
	root's marks; anyone else's are seen by that user, root and group *profd*. After 1,000 in a row,
	an ordinary user may make one a second.

*suspend*, *resume*
	Stop sampling on the whole machine, also for *attach* and *record*, and start it again. They
	need root or group *profd*, and do not nest. Processes, marks and regions are still recorded.
	*status* and reports show the gap. A restart of profd resumes sampling.

# FLEETS

*push* _URL_
	Send history to Grafana Pyroscope or Parca, as a pprof profile for each interval, unit and process
	name, until SIGTERM or Ctrl-C. It waits out failures that may pass, exits 1 at those that will
	not, and goes on from its cursor when it is started again. *profd-push*(8) is its service.

	*--since* counts only while there is no cursor; by default it is now, or one interval before an
	end that has passed. *--until* ends the run. The other filters choose what is sent.

	_URL_ is the server's address, or the whole endpoint, which also chooses the API. It takes no
	password, ? or #. Redirects are not followed; *https_proxy* and *no_proxy* are honoured.

*--api* _NAME_
	pyroscope, which is the default, or parca. Its path is added to _URL_, unless that ends in one.

*--interval* _D_, *--timeout* _D_
	The length of each profile (15s), and the limit for each request (30s): 1s to 10m.

*--label* _NAME_=_VALUE_
	One more label; up to 20, of 1,024 bytes each. It may replace host or service_name.

*--token-file* _FILE_, *--auth-user* _NAME_
	Send the file's line, of up to 16 KiB, as a bearer token, or as this user's password in basic
	authentication. It is read for each request, so it can be rotated, and is cut out of any answer
	that is logged.

*--tenant* _NAME_
	Send this, of up to 150 bytes, as the X-Scope-OrgID header.

*--ca-file* _FILE_
	Trust these certificate authorities, in place of the system's. Verification cannot be turned off.

*--cursor* _FILE_
	Keep here how far it has come, in place of a file in _~/.local/state/profd_ for each endpoint,
	tenant, socket and set of filters.

*--once*
	Exit when history up to now is sent: with status 1 if the server refused any, or failed four
	times in a row.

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
	Print JSON: see *JSON KEYS*.

*--depth* _N_
	Show _N_ levels of a tree; processes are the first.

*--min* _PERCENT_
	Leave out what has less of the time. Like *--depth*, it cuts text and JSON, and no saved format.

*--socket* _PATH_
	The daemon's socket.

# FORMATS

*profd* (_.profd_)
	Everything; it reads on any machine.

*folded* (_.folded_)
	One line a stack, for flame graphs: _process_;_root_;...;_leaf_ _MICROSECONDS_.

*html* (_.html_)
	One interactive page that needs no network: a timeline, a flame graph, the call tree, functions,
	callers, source, processes and events. *?* lists its keys. The browser keeps the range and what
	was hidden, focused or coloured, and "Save view" writes them as a file for *--view*. What the
	filters leave out is not in the page; only *--highlight* can be undone there.

*pprof* (_.pb.gz_)
	For *go tool pprof*, with mappings, build-ids, lines and inlined functions. The default sample
	type is *cpu*, in nanoseconds; *--wall* adds *off-cpu*, and *wall* for their sum. Samples have
	the labels *process*, *thread*, *pid*, *tid* and, in a systemd service or scope, *unit*.

*firefox* (_.firefox.json_)
	The Firefox Profiler's processed format, version 70: a track for each thread, with lines,
	inlined functions and libraries. Marks, regions, losses and gaps are markers, and waiting is a
	category of its own.

# JSON KEYS

A key that ends in \_ns is in nanoseconds; a moment is Unix time, or null when unknown. Each view
has *summary* beside its own keys. FUNCTION stands for name, module, file, line, signature and
language (c, c++, rust, go or assembly), of which the last four are null when unknown. A function that
shares its name also has long_name, as screens show it. ROW stands for FUNCTION, self_ns, total_ns
and, with *--wall*, off_cpu_ns. What is coloured also has highlight.

*summary*
	samples, cpu_ns, off_cpu_ns, stolen_ns, incomplete, lost, losses{CAUSE}, own_processes_only,
	origin, host, since_ns, until_ns, gap_ns, data_ns, extent, suspended_samples, suspended_ns,
	hidden_samples, hidden_ns, unfocused_samples, unfocused_ns, left_out_of_file_ns,
	unnamed_locations, cut_short, patterns[{filter, pattern, matched, shown_ns}]. stolen_ns is what a
	hypervisor took, and no part of cpu_ns. data_ns is the range less its gaps: divide by it for a
	rate. extent is run, stretch or null.

*tree*
	roots[{ROW, children}], and pruned_ns where *--min* or *--depth* cut something

*functions*
	functions[{ROW}]

*callers*
	function, ROW, recursive_ns, heaviest_path{ns, frames[{FUNCTION}]}, and callers and
	callees, each [{FUNCTION, ns, off_cpu_ns, sites[{path, line, ns}]}]

*source*
	function, ROW, without_line{self_ns, total_ns}, files[{path, read_from, problem,
	newer_than_binary, lines[{line, self_ns, total_ns, text}]}], instructions[{address, self_ns,
	total_ns, text, target, path, line}]. Here and in *callers*, a function that the filters leave
	out has its name as typed, a null module and no time.

*timeline*
	from_totals, bucket_ns, peak{since_ns, until_ns}, total, tracks, marks[{name, time_ns, uid, pid,
	tid}], gaps[{start_ns, end_ns}], losses[{start_ns, end_ns, cause, count}]. The total and each
	track have name, pid, tid and count where they apply, cpu_ns, off_cpu_ns, peak_cpus,
	buckets[{start_ns, cpu_ns, data_ns}], and stretches and waits, each [{FUNCTION, start_ns,
	end_ns, ns, total_ns}]. count is how many processes or threads share the track, and data_ns how
	much of the bucket lies in no gap. With
	from_totals, the summary's samples and incomplete are not counted.

*processes*
	processes[{pid, ppid, name, start_ns, end_ns, cpu_ns, off_cpu_ns, execs[{name, time_ns}],
	ancestors[{pid, name}], libraries[{path, loaded_ns, first_sample_ns}]}]

*regions*
	regions[{name, count, total_ns, min_ns, median_ns, p99_ns, max_ns, slow_count}], straddling,
	slow[{name, pid, tid, start_ns, end_ns, duration_ns}]

*diff*
	old_summary, per, cpu, gate{limit_percent, result}, renamed[{kind, old, new}],
	functions[{FUNCTION, self, total}], paths[{path, self}]. The summary is the new profile's. Each
	cpu, self and total is {old_ns, new_ns, change_ns, noise_ns, within_noise}: totals where per is
	run, and nanoseconds for each second of data where it is second. The gate is null without
	*--fail-above*; its result is passed, within_noise, failed, too_few_samples or cut_short. A kind
	is process or module, and a path lists names from the process down. A path through a function
	that shares its name also has long_path.

*status*, which has no summary
	version, pid, started_ns, capture, capture_reason, cpu_count, frequency_hz,
	current_frequency_hz, samples_taken, samples_stored, samples_pending, samples_incomplete, lost,
	losses{CAUSE}, history_since_ns, history_bytes, history_max_bytes, retention_ns, state_dir,
	history_cut_short, history_error, daemon_cpu_ns, daemon_memory_bytes, workers_cpu_ns,
	workers_memory_bytes, workers_killed, connections, own_processes_only, suspended,
	suspended_since_ns, suspended_until_ns, suspended_ns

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

*--focus* _PATTERN_, *--hide* _PATTERN_
	Only stacks through it, or none. The header says how much time that hides.

*--collapse* _PATTERN_
	What it calls counts as its own time. *--focus* and *--hide* still see those calls.

*--highlight* _PATTERN_[=_COLOUR_]
	Mark it and what it calls in red, green, yellow, blue, magenta or cyan.

*--region* _NAME_ [*--slower-than* _D_]
	Only what a thread did inside its own regions of this name or glob, or inside those of them that
	took longer than _D_. A saved _.profd_ keeps just those regions, and the ones nested in them.

*--save-view* _FILE_, *--view* _FILE_
	Save these filters, or apply saved ones as if they were typed here.

*--include-suspended*
	Also samples taken while the program had suspended profiling.

# FUNCTIONS

Functions that share a name and a module stay apart. Screens, _pprof_ and _firefox_ add to the name
what tells them apart in that profile: parse(int), work (twin.c), work (twin.c:12) or
work (0x1130). _folded_ has plain names only.

*callers*, *source* and patterns all read a function as

	\[_MODULE_:]_NAME_[(_PARAMETERS_)][ (_PLACE_)]

_NAME_ is a whole name, a glob on whole names, or a name's last components, with or without template
arguments. In _PARAMETERS_, spaces, namespaces and template arguments are optional. _PLACE_ is the end
of a file's path, with or without :_LINE_, or the function's address. Only the closest fits count:
read means File::read only in a profile that has no function named just read. A name that a screen
has shortened can be typed as it is shown.

# PATTERNS

A _PATTERN_ is a function, which may fit several, module:_GLOB_, or a path of direct calls, a;b;c. One
that matches nothing gets a warning. A saved _.profd_ lacks the stacks that were hidden, and says how
much time they had. It keeps collapsed calls, and applies its collapses and highlights when read.

# VIEW FILES

```
[view]
version = 1
process = nginx
hide = module:libssl*
hide = main;load_config  # a comment
highlight = ngx_http_*=red
```

Each key is a filter's flag, and repeats as the flag does; *include-suspended* takes true or false.
Times stay as typed, so 10s is always the last ten seconds. A value in double quotes may hold C
escapes. An unknown key is an error.

# TIMES

10s, 1.5m, 1h30m, 1d; also -10s, "10s ago", now
	That long ago; in a file, that long before its end. A number alone is seconds, but one that
	reads as HHMM, HHMMSS or H.MM, such as 0310 or 1800, is refused.

\+2s
	After a file's start.

03:10, 14:03:20.250, 2pm, "Monday 14:00"
	The latest such time before the data's end. If that would put *--until* before the range's
	start, it is the next such time, provided that is on the start's day or within 12 hours of the
	data's end: at 21:04, *--since 20:59 --until 21:09* ends now. Likewise *--since* moves back to
	come before an *--until* that has a date.

2026-03-01T14:03, "Mar 01 14:03:00", today, "yesterday 14:00"
	That date, at midnight unless a time is given. What *journalctl*(1), *systemctl*(1), *date*(1)
	and common logs print can be pasted. A date without a year is the latest one up to a month after
	the data's end. These are refused: 01/02/2026, a weekday that contradicts its date, and a time
	that daylight saving skipped or repeated on that date.

"14:03 UTC", "14:03 +01:00", "14:03 CET", "14:03 Europe/Berlin"
	Any time or date may have a zone; without one it is local. CST, IST, BST and AST name several
	zones, and are accepted only where they are the local one.

1772373780, @1772373780.5
	Unix time. With 13, 16 or 19 digits it is in milliseconds, microseconds or nanoseconds.

mark:_NAME_, load:_LIBRARY_, start:_PROCESS_
	That event. If it happened more than once, *--until* takes the latest, and *--since* the latest
	before *--until*. _LIBRARY_ is a glob on the file's base name; a load by a process that the other
	filters select goes before any other, and so does such a process's mark. In history, root's
	marks and your own go before other users'.

A duration _D_ is numbers with units, as in 250ms, 1h30m or "2 hours": ns, us, ms, s, m, h, d, w,
month or y. 1:30:00 and PT1H30M work too, and a number alone is seconds.

# ENVIRONMENT

*PROFD_SOCKET*
	The daemon's socket, in place of _/run/profd/socket_. *--socket* overrides it.

*NO_COLOR*
	Turns colour off.

*COLUMNS*
	The width of reports.

# EXIT STATUS

0 on success, also when no sample matches; 1 on failure; 2 on wrong usage; 3 when the gate of
*diff* fails. *record* exits with its command's status, as a shell would. A file that is cut short
gives its readable part, a warning and status 1, as does one that was saved from such data.

# EXAMPLES

```
profctl record -- make -j8
profctl attach 812 --duration 10s -o nginx.profd
profctl dump --since 03:10 --until 03:15 --unit nginx
profctl tree --inverted -i nginx.profd
```

# SEE ALSO

*profd*(8), *profd.conf*(5), *profd-push*(8), *libprofd*(3)
