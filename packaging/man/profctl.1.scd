profctl(1)

# NAME

profctl - show where CPU time goes, now or in the past

# SYNOPSIS

*profctl* _COMMAND_ [_OPTION_...]

# DESCRIPTION

*profctl* gets samples from *profd*(8) or from a saved profile, and shows their time in milliseconds
and percent. A stack that does not reach its root is shown under *[incomplete]*, and a report's header
counts every lost sample. Root and members of group *profd* see every process; other users see only
their own processes.

A process's _label_ tells it from others of its name. It adds an interpreter's script, a compiler's or
linker's file, or a server's role: python3 billing.py, cc1plus parser.cc, postgres: checkpointer. Any
other process has its name as its label. No other part of a command line is kept.

*profctl --help* lists the commands, *profctl* _COMMAND_ *--help* (or *-h*) explains a command's
common options and lists the rest, and *--help-all* explains them all. *profctl --version* shows the
version.

Short options may be joined, and followed directly by their value: *-gF99*. *-g* (or *--stacks*) and
*--call-graph* _MODE_ are accepted, as *perf*(1) has them, and change nothing. A misspelt command,
option or name is answered with the nearest one.

# GETTING SAMPLES

These commands print the call tree, or write a file. Without *-o* or *--format*, *record* and *attach*
also save _profile.profd_ in the current directory, and rename an existing one to _profile.profd.old_.

*record* [*--user* _NAME_] -- _COMMAND_...
	Run a command, as user _NAME_ if given, and profile it and its descendants. If no profd is
	running, start a private daemon, which needs root.

	With *-p* or *-t*, profile those processes or threads instead, as *attach* does, while the command
	runs: *record -p 812 -- sleep 10*. The command may then be left out.

*attach* [_TARGET_...] [*-d*, *--duration* _D_]
	Profile running processes and their descendants until those processes have all exited, the
	duration _D_ passes, or you press Ctrl-C. A _TARGET_ is a PID, a list of PIDs, or a pattern as for
	*--process*, which also takes in the processes that match later. Each pattern must match now, and
	profctl never chooses itself. A PID that has ended gets a warning, if there are other targets.

	Without a _TARGET_, the first of *-p*, *-t* and *--process* that is given takes its place. *-t*
	profiles only those threads. The other filters apply as usual, so *attach python3 --container web*
	chooses the Python processes of that container. *--unit*, *--container*, *--cgroup* and *--uid*
	also choose by themselves. The recording then goes on through a restart, until _D_ or Ctrl-C.

*dump*
	Read the daemon's history. The default range is the 60 seconds before *--until*, or before now.

*export* *-i* _FILE_
	Show a saved profile, or write it in another format.

*record* and *attach* also take:

*-F*, *--frequency* _HZ_
	Samples per second. The default is 999; root and group *profd* may ask for up to 10000.

*--wall*
	Time every wait of the chosen threads: see *WAITS*. If a thread waits more than about 500 times a
	second, only a random few of its short waits get a stack, and the time of the others is added to
	those of similar length. Long waits still get their own stack. This option needs BPF.

*--no-children*
	Leave out the descendants, except those that are chosen themselves.

# VIEWS

A view reads the profile given by *-i* _FILE_. Without *-i*, it reads history, as *dump* does.

*tree* [*--inverted*]
	Show the call tree. Its roots are process names, or the groups of *--by*, and each lists its busiest
	labels. With *--inverted*, the functions that were running come directly below each root, and each
	function has its callers below it. *--depth 1* gives a table of the roots, with the share of each
	one's CPU time that was in the kernel.

	Without *--min*, the text fits about two screens. It leaves out branches under 0.5% and those with
	under 5 samples, except long waits. If that is not enough, it shortens chains of kernel calls, and
	then raises the 0.5%. Its last line says what it left out.

*functions* [*--by* module|file] [*--sort* self|total]
	Rank functions by self time, or by total time. With *--by*, each row is a module, or the source file
	that defines the functions. Each row sums all of the chosen processes.

*callers* _FUNCTION_
	Split a function's time among its callers and among its callees, by call site, and show the
	heaviest path to the function. With recursion, a stack counts once: for the caller of the
	outermost call, and for the callee of the innermost call. _FUNCTION_ must match exactly one
	function: see *FUNCTIONS*.

*source* _FUNCTION_ [*--asm*] [*--source-path* _DIR_]
	Show a function's source. Each line has its self time, and its total time including inlined and
	called code. *--asm* adds the instructions, from a binary with the build-id that ran: see
	*STRIPPED PROGRAMS*. profctl looks for source in the saved profile, then under each _DIR_, then at
	the path from which it was compiled. If that file is missing or newer than the binary, it asks the
	debuginfod servers. It looks for binaries under _DIR_ too. For Python, Java and JavaScript, see
	*SCRIPTS*.

*timeline* [*--threads*] [*--totals*]
	Draw a track for each process, for each group of *--by*, or with *--threads* for each thread. A
	track shows CPU time, waits, the functions that dominate each period, and the start, execs, library
	loads and exit. Time in the kernel counts for the function that entered the kernel. Marks, gaps and
	losses are drawn too. The time of the peak load is printed as *--since* and *--until* options. Without
	*--min*, only the ten busiest tracks are drawn.

	Processes of the same name and container share a track if each lasted under a fifth of the range, and so do
	threads; *--pid*, *--tid* or a shorter range separates them. A period on the CPU is named after
	a function only if the period has at least 8 samples, and the function's share is above a third
	by more than chance explains. With 30 samples or more, the share is given too. CPU load is
	computed over the time that has data, so gaps do not lower it.

	For a range of history over 10 minutes, or with *--totals*, the timeline is drawn from the stored
	CPU totals. It then shows the whole machine, and the ten process names or other groups with the
	highest peaks. A column shows its busiest period, which lasts from 10 seconds to 24 hours, depending on
	the range's length and age. If the highest peak is not in one of the longest periods, the busiest of
	those is printed too.

	Totals have no threads or stacks, so with an option that needs them, profctl reads samples instead. A
	track's thinned samples are averaged over each period of their level, or over shorter steps of about 100
	samples, and not over an end of the period in which it was clearly idle.
	A pool shares the track of its program's brief processes.

	With *--wall*, waiting that is not idle is drawn with a row for each reason, for the whole view and
	in each track, and counts with CPU time to rank the tracks. The five longest single waits that are
	not idle are drawn and listed, each with a command that shows its stack, and their tracks are always
	drawn. Overlapping waits of one process, function and reason are listed once, and each such place
	is listed before any is repeated. A *>* before a length means that the wait extends beyond the range.
	Summed waits are spread over the time that they cover, and never listed. Idle waits are drawn only for
	a recording, or when processes or threads are chosen.

*waits* [*--idle*]
	Rank the places where threads waited, by their total time. It implies *--wall*. A place is a reason
	and the innermost function of the program's own, in one process or group of *--by*. For a stack without
	such a function it is a library's, and for a wait whose stack was not read it is *[unknown]*. Each row
	has the total, the number of waits, the longest, and the number of threads. Below it are the line that
	waited, and the options that select the longest wait. *~* marks a statistical figure, and *>* a wait
	that goes on beyond the range, or into a gap. A place with only summed waits has no longest.

	Idle waits are summed up in one line, unless no other place has 100 ms or *--idle* is given. Without *--min*,
	12 places are shown. *--min* is a share of the waiting that is not idle, and for an idle place of the
	rest. JSON always has the idle places, after the others.

*processes* [*--libraries*]
	Show the process tree, including ancestors that have exited or were never sampled. Each process
	has its label, container, start, execs, exit and CPU time, and the times at which each library was
	loaded and first ran. Unknown values are left blank. A large tree shows only the libraries that were
	loaded after start-up, unless *--libraries* is given. In thinned history, the brief processes of one
	program may form a _pool_, which is one row under their nearest ancestor, with their number.

*regions* [*--slower-than* _D_]
	For each region name, show the count, and the total, median, 99th percentile and maximum
	duration. A program defines regions with *libprofd*(3). Durations are elapsed times, measured
	rather than sampled. A region is counted only after it has ended, and with its full duration if it
	overlaps the range. *--slower-than* also lists each region that took longer than _D_, with its
	time as *--since* and *--until* options.

# WAITS

A wait is time that a thread spent off the CPU. Views count waits with *--wall*, under the stack at which
the thread left the CPU, ending in *[off-cpu]*. A wait that is still going on counts up to now. Its reason
is one of:

[[ *disk*
:[ reading or writing files, or waiting for a file system
|  *lock*
:  a mutex, condition variable, semaphore or file lock
|  *sleep*
:  a sleep for a given time
|  *poll*
:  *poll*(2), *select*(2), *epoll*(7) or *io_uring*(7)
|  *pipe*
:  a pipe
|  *network*
:  a socket
|  *child*
:  a child process
|  *page*
:  a page fault
|  *cpu*
:  the thread could run, but had no CPU, as under a cgroup's limit
|  *other*
:  anything else, such as a stopped or frozen thread

History has the waits that profd finds by looking at every thread about once a second. A wait of 1.25 s
or more is timed by itself, and a shorter one may be. All other waiting is summed. A thread's total is then
still right, but its division among callers is statistical, and the header says how much that is.

A wait is *idle* if the thread was only waiting for work. The kernel cannot know that, so profctl judges it
by the first of these rules that applies:

. A wait for a CPU, a disk or a page is never idle, and neither is that of an uninterruptible, stopped or
  frozen thread.
. Some functions are known. *accept*(2), the event loops of Node, Redis and nginx, Java's pools, Go's
  scheduler and shells are idle. So is a script's lock or poll with none of the program's functions in its
  stack, as in Python's pools. Mutexes, Python's locks, writes, *connect*(2) and name look-ups are not.
. Any other wait is idle if it is at the shallowest of the places where its thread usually waits. A sleep or
  a network call that the thread made only once is no such place. Of places at one depth, a lock or a poll
  that the thread returns to is preferred, and then the place with the most waits.

So a thread that spends 95% of its waiting in the range on one socket, pipe, sleep or condition variable may
be taken for idle, whether in one wait or in many. Start the range well before the trouble, or use
*waits --idle*.

# THE TERMINAL UI

*top* [_FILE_] [*--source-path* _DIR_]
	Explore the profile in _FILE_, as with *-i*, or else the last minute, live. Under a timeline, *top*
	has five panes: functions, the call tree, a flame graph, callers and source. *--since* sets how
	much time is shown. With *--until*, or with a range over ten minutes, *top* starts paused. If the
	daemon restarts, *top* waits for it. The terminal must be at least 40 columns by 13 lines.

	Above the functions are the busiest processes, one line for each label in each container, or the
	groups of *--by*. A line has its share of the CPU time shown, and its %CPU, where 100% is one CPU.

*1* to *5*, *Tab*
	Choose a pane. The callers and source panes show the function under the cursor. *s* is the same
	as *5*.

Arrows, *j*, *k*, *Page Up*, *Page Down*, *Home*, *End*
	Move the cursor. In the tree, the right arrow opens a node, the left arrow closes it, and *e*
	opens the heaviest path.

*Enter*, *Space*
	Depending on the pane: show a function's callers, open a node, zoom into a box of the flame
	graph, or go to the next hottest line.

*i*, *o*
	*i* inverts the tree and the flame graph. *o* orders functions by self time or by total time.

*/*, *n*, *N*
	*/* searches for a part of a name, ignoring case, or for a name as *source* takes it. *n* and *N* go to
	the next and previous match.

*f*, *h*, *c*, *z*, *d*
	Focus on, hide, colour, collapse or skip the call path under the cursor. The capital letter applies to
	the function, wherever it is called. Pressing the key again removes the filter, or gives the next
	colour. A new focus replaces earlier ones, including *--focus*.

*r*
	Show or fold a runtime's own frames, as *--show-runtime* does.

*w*, *b*, *B*
	*w* lists who is busy. There, *Enter* narrows every pane to one row, or widens it again. *b* and
	*B* go to the next and previous grouping of *--by*. A row stays picked under other groupings, so
	you can pick a container and then a process in it. Picks are not saved.

*W*, *I*
	*W* turns history's waits on or off; *--wall*, *--reason* and *--no-idle* start with them on. The
	timeline then has a lane for each reason, with its own scale, and a line that names the longest
	stalls. Reasons that find no room share the lane "rest". Idle waits are never drawn there, and the
	panes leave them out until *I* shows them. Who is busy is ranked by running and waiting together.

*6*, *R*
	*6* ranks the places where threads waited, as *waits* does; with *--wall*, *top* starts there.
	*Enter* opens the tree at a place's heaviest stack, and *L* selects its longest wait. *R* keeps
	only the waits with that row's reason, or lifts that filter. A *~* marks an estimate from summed
	waits, and a *>* a wait that reaches the edge of the range.

*l*, *L*
	*l* selects the longest stall in the range, and then each shorter one of the timeline's longest
	1,000. *L* goes back, and a click on a stall or a lane selects too. The stall's time becomes the
	selected range. A pane shows the thread's stack, and what other threads did for at least 2% of that
	time, of which *Enter* opens a stack. "ran" names the innermost function with over half of a thread's
	CPU time. Idle waits are listed only for the stalled process. The pane ignores picks, focuses,
	hiding and reasons, but not the processes and threads that the command line chose.

*t*, *v*, *x*, *u*
	*t* picks threads. *v* lists the filters, and the data that is missing. *x* removes the filters.
	*u* undoes.

*[*, *]*, *{*, *}*
	*[* and *]* select a range on the timeline and move it. *{* and *}* make it shorter or longer.
	Dragging with the mouse also selects a range.

*+*, *-*, *<*, *>*
	*+* zooms the timeline in, to the selected range if there is one, and *-* zooms out. *<* and *>*
	move it. History zooms through round lengths from 1 second to 30 days. When the timeline covers over
	ten minutes of history, it shows CPU totals, unless a filter needs samples.

	The panes show any range. If its samples are thinned, a line above them says how many samples one stands
	for, and the error of a share in percentage points. A shorter range is read again in more detail. With
	*--exact* the panes show full detail or an error, and the timeline around a selected range may still be
	thinned.

*p*, *Esc*, *?*, *q*
	*p* pauses, or returns to the present. *Esc* ends a search, a zoom or a selected range. *?* lists
	the keys. *q* quits.

The filters that you set with *f*, *h*, *c*, *z*, *d*, *r*, *W*, *I* and *R* are saved in a view file: _FILE_.view beside a
profile, or else _~/.local/state/profd/top.view_ (under *XDG_STATE_HOME*, if that is set). *top*
applies the file when it starts, and any other command accepts it with *--view*. *top* ignores times
and *debug-dir* in the file, and drops comments when it rewrites the file. Selected ranges, picked
threads and filters from the command line are not saved.

# COMPARING PROFILES

*diff* _OLD_ _NEW_ [*--per* run|second] [*--idle*] [*-o* _FILE_.html] [*--fail-above* _PERCENT_]
	Say which processes and call paths account for the change, and then rank functions and call paths
	by their change in self time. Filters apply to both sides, and *--min* applies to the size of the
	change. A *~* marks a change within sampling noise. The noise estimate does not cover a program that
	takes a different time on each run.

	Each side is a saved profile or, if no file has that name, a range of history, _T_.._T_, of up to
	1,024 bytes. An empty end is now, and an end such as +30s counts from the start. An empty start is
	*--since*, or else a minute before the end. *--since* and *--until* narrow both ranges; there, +5s
	counts from each range's start. A range that is backwards or empty is an error, and ranges that
	overlap get a warning.

	The first lines name up to three causes that are beyond noise. A cause is a process, or whatever
	*--by* groups. It is narrowed to a label or a container that has most of its change. Under it is
	the deepest call path that has two thirds of that change; the path ends where it enters the kernel.

	If both sides have waits, a table compares the places that waited, by function and reason: first
	those that grew beyond noise, then those that shrank. Idle waits are left out of it, unless the place
	is mostly not idle on either side, or *--idle* is given, which implies *--wall*. For history's waits,
	the same is left out of the other tables; the first lines name up to three places, and the causes
	after them are of CPU time alone. A wait that was timed by itself has only its timing error as noise.
	A sum of short waits counts as one random sample.

	If a workload's containers differ between the sides, as after a deploy, they are compared as one.
	Its name is their host name without the suffixes that Kubernetes or Docker generated.

	Two runs of a command (*record*) are compared by total time. Two time ranges (history, *dump*,
	*attach*) are compared per second of data, without their gaps. Any other pair is compared by total
	time, with a warning if their lengths differ by over 2%. The header says which method is used, and
	*--per* overrides it. A side that has no data anywhere in its range cannot be compared per second.

	Functions match by name, parameters and module, even if the program was renamed or a library's
	version changed. Several functions of the same name match by their source files. Code without a
	symbol matches only within one build; between builds it is summed as _MODULE_+[unnamed].

	With *-o*, write an HTML page instead of text. It has the same first lines, a table of the functions,
	and a flame graph that is red where time grew, blue where it shrank and grey where the change is within
	noise. With *--wall*, it has the table of waits too.

	With *--fail-above*, exit 3 if the filtered CPU time grew by more than _PERCENT_, beyond sampling
	noise. Exit 1 if a profile is truncated or has no samples, or if neither profile has 100 samples.

# THE DAEMON

*status*
	Show how profd samples, how far back history and its full detail reach, how many samples it has lost,
	and its CPU and
	memory use. It also counts the workers that each read one process's generated code, such as Java's
	or Node's, and warns if any process has lately gone without one.

*mark* _NAME_
	Add a mark, a named point in time, to history and to running recordings. _NAME_ may have up to 100
	bytes. Everyone sees root's marks. Another user's marks are seen by that user, root and group
	*profd*. An ordinary user may make a burst of 1,000 marks, and then one a second.

*suspend*, *resume*
	Stop sampling on the whole machine, including for *attach* and *record*, and start it again. These
	commands need root or group *profd*, and do not nest. Process events, marks and regions are still
	recorded. *status* and reports show the gap. A restart of profd resumes sampling.

# FLEETS

*push* _URL_
	Send history to Grafana Pyroscope or Parca until SIGTERM or Ctrl-C, as one pprof profile for each
	interval, unit, container and process name. *push* retries after temporary failures, and exits 1 on
	permanent ones. It records its position in a cursor file, and continues from there when it is started
	again. *profd-push*(8) describes how to run it as a service.

	*--since* applies only if there is no cursor file yet. Its default is now; with *--once*, or with an
	*--until* in the past, its default is one interval before the end. *--until* ends the run. The other
	filters choose what is sent. A backlog that is older than full detail is sent thinned, with the right
	totals; with *--exact* it is an error.

	_URL_ is the server's address, or the full URL of the endpoint, in which case its path chooses the
	API. It must not contain a password, ? or #. Redirects are not followed; *https_proxy* and
	*no_proxy* are honoured.

*--api* _NAME_
	pyroscope, which is the default, or parca. The API's path is appended to _URL_, unless _URL_
	already ends in an API's path.

*--interval* _D_, *--timeout* _D_
	The length of each profile (default 15s), and the time limit for each request (default 30s). Each
	may be from 1s to 10m.

*--label* _NAME_=_VALUE_
	Add a label. There may be up to 20, of 1,024 bytes each. A label may replace host, container or
	service_name.

*--token-file* _FILE_, *--auth-user* _NAME_
	_FILE_ holds one line of up to 16 KiB. Send that line as a bearer token or, with *--auth-user*, as
	the password for basic authentication. The file is read for each request, so the token can be
	rotated. The token is removed from any server answer that is logged.

*--tenant* _NAME_
	Send _NAME_, of up to 150 bytes, as the X-Scope-OrgID header.

*--ca-file* _FILE_
	Trust these certificate authorities instead of the system's. Verification cannot be turned off.

*--cursor* _FILE_
	Use this cursor file. By default, _~/.local/state/profd_ has a cursor file for each combination of
	endpoint, tenant, socket and filters.

*--debuginfod* _URLS_
	Download debug files from these servers, with spaces between them. *push* ignores
	*DEBUGINFOD_URLS*.

*--once*
	Exit when history up to now has been sent. The exit status is 1 if the server refused any profile,
	or after four failures in a row.

# INPUT AND OUTPUT

*-i*, *--input* _FILE_
	Read a saved profile; - is standard input.

*-o*, *--output* _FILE_
	Write a file, atomically. Its extension chooses the format.

*--format* _NAME_
	Write this format, whatever the extension. Without *-o*, write to standard output.

*--no-source*
	Leave source code out. By default, a _profd_ or _html_ file includes the source of the functions
	that have at least 0.1% of the time, up to 2,000 functions or 8 MiB.

*--json*
	Print JSON: see *JSON KEYS*.

*--depth* _N_
	Show _N_ levels of a tree; its roots are the first level.

*--min* _PERCENT_
	Leave out entries with less than this share of the time. *--min* and *--depth* apply to text and
	JSON, not to the formats listed under *FORMATS*.

*--socket* _PATH_
	The daemon's socket.

# FORMATS

*profd* (_.profd_)
	The complete profile. It can be read on any machine.

*folded* (_.folded_)
	One line for each stack, for flame graphs: _process_;_root_;...;_leaf_ _MICROSECONDS_.

*html* (_.html_)
	One interactive page that works offline: a timeline, a flame graph, the call tree, functions,
	callers with their call sites, source, processes, events and regions. *?* lists its keys. The page's
	address holds the whole view, and without one the browser restores the last filters. "Save view"
	writes the range, filters and grouping to a file for *--view*. Samples that profctl's filters removed
	are not in the page, so only *--highlight* and *--by* can be changed there. For that, the page holds
	the label, container, unit and user of each process. Clock times are in profctl's time zone, and can
	be switched to UTC or the browser's.

	With *--wall*, the timeline draws waiting by reason, and the longest stalls. A click on a stall shows
	its stack, and what the other threads did meanwhile. "Waits" ranks places as *waits* does. The page
	can apply *--reason* and *--no-idle*; a report of history starts with idle waits hidden.

*pprof* (_.pb.gz_)
	For *go tool pprof*, with mappings, build-ids, lines and inlined functions. The default sample
	type is *cpu*, in nanoseconds. *--wall* adds the types *off_cpu* and *wall*, which is the sum of
	the other two. Samples have the labels *process*, *thread*, *pid*, *tid* and, where the process
	has them, *unit*, *label* and *container*. A wait has *reason*, and an idle one *idle*. A script's frames have a file and line, and no mapping or
	address. If several scripts have a function of one name, the file is added to it: <module>
	(billing.py).

*firefox* (_.firefox.json_)
	The Firefox Profiler's processed format, version 70: a track for each thread, with lines,
	inlined functions and libraries. Marks, regions, losses and gaps are markers, and waits are a
	separate category. A process is named by its label and container: python3 billing.py in web.

# JSON KEYS

A key that ends in \_ns is in nanoseconds. A point in time is Unix time, or null when unknown. Each
view has *summary* beside its own keys. Below, {...} is an object and [...] is an array.

FUNCTION stands for the keys name, module, file, line, signature and language (c, c++, rust, go,
assembly, python, java or javascript). The last four are null when unknown. A function that shares its
name with another also has long_name, the name that screens show. ROW stands for FUNCTION, self_ns,
total_ns and, with *--wall*, off_cpu_ns. An entry that *--highlight* colours also has highlight.

*summary*
	samples, cpu_ns, off_cpu_ns, idle_ns, summed_ns, idle_left_out_ns, stolen_ns, incomplete, lost,
	losses{CAUSE}, own_processes_only, origin, host, since_ns, until_ns, gap_ns, data_ns, extent, suspended_samples, suspended_ns,
	hidden_samples, hidden_ns, skipped_ns, unfocused_samples, unfocused_ns, left_out_of_file_ns,
	unnamed_locations, interpreted_incomplete, interpreted_unread, interpreted_unread_reason,
	thinned, thinned_error_points, thinned_error_ns, resolution_ns, selection_pooled, marks_left_out, merged_regions,
	unread_runtimes[{runtime, samples, advice}], cut_short, patterns[{filter, pattern, matched, shown_ns}].

	idle_ns and summed_ns are the parts of off_cpu_ns that are idle, and statistical. idle_left_out_ns is what
	*--no-idle* removed.

	thinned is how many samples of CPU time each one shown stands for, on average: 1 for full detail.
	thinned_error_points is two standard errors that thinning gives to a share of 50%, and thinned_error_ns
	the same for cpu_ns, which is 0 where that total is exact. resolution_ns is the longest period over
	which thinned history keeps totals exact, and 0 for full detail. selection_pooled is true if a chosen
	PID, thread or label may be hidden in a pool. marks_left_out counts the marks that thinning dropped, and
	merged_regions the regions that match *--region* but whose times are no longer known.

	stolen_ns is time that a hypervisor took; cpu_ns does not include it. data_ns is the length of the
	range minus its gaps: divide by data_ns to get a rate. extent is run (a command from start to
	end), stretch (a time range) or null. interpreted_incomplete counts the samples with a frame such
	as *[python: frames missing]*. interpreted_unread counts those of an interpreter whose frames
	profd cannot read, and interpreted_unread_reason is the most common reason, or null.
	unread_runtimes counts the samples of each of the *OTHER RUNTIMES*, however few they are; runtime
	is null for generated code of an unknown origin.

*tree*
	roots[{ROW, children}], and pruned_ns where *--min* or *--depth* removed nodes. Except with
	*--by none*, a root also has kernel_ns, and labels[{label, total_ns}] with the busiest first.

*functions*
	functions[{ROW}]. With *--by*, name is the module or the file.

*callers*
	function, ROW, recursive_ns, heaviest_path{ns, frames[{FUNCTION}]}, and callers and
	callees, each [{FUNCTION, ns, off_cpu_ns, sites[{path, line, ns}]}]

*source*
	function, ROW, without_line{self_ns, total_ns}, files[{path, read_from, problem,
	newer_than_binary, lines[{line, self_ns, total_ns, text}]}], instructions[{address, self_ns,
	total_ns, text, target, path, line}].

	For a script, newer_than_binary is true if the file was edited after a process that ran it started.
	Here and in *callers*, if the filters remove the function, it has its name as typed, a null module
	and no time.

*timeline*
	from_totals, bucket_ns, period_ns, peak{since_ns, until_ns, period_ns}, total, tracks, marks[{name, time_ns, uid, pid,
	tid}], gaps[{start_ns, end_ns}], losses[{start_ns, end_ns, cause, count}].

	total and each of the tracks have cpu_ns, off_cpu_ns, peak_cpus, buckets[{start_ns, cpu_ns,
	data_ns}], and name, label, container, pid, tid and count where they apply. They also have stretches
	and waits, each [{FUNCTION, start_ns, end_ns, ns, total_ns}]: the periods that one function dominates,
	on and off the CPU. count is how many processes or threads share the track. data_ns is the length of
	the bucket minus its gaps. If from_totals is true, the summary's samples and incomplete count only
	waits.

	period_ns is the longest period of the totals or of thinned samples, or 0 for samples in full detail.
	The peak's period_ns is the time that its load is an average over. has_pool is true in a track that
	includes a pool, whose count is then a lower bound. A pool's pid and tid are null.

	With waits, a bucket also has off_cpu_ns; stalled_ns, the part that is not idle; and reason, which has
	most of that part, or null. A track also has stalled_ns; reasons{REASON}, which divides it; and
	stalled, which is like waits without idle waits, by the program's own functions. stalls is [{FUNCTION,
	reason, start_ns, end_ns, began_earlier, ongoing, pid, tid, label, thread, alike}]: the 100 longest
	single waits that are not idle, cut to the range. alike is how many more each stands for.

*waits*
	waits[{function, reason, total_ns, count, longest_ns, longest_start_ns, longest_pid, longest_tid,
	longest_began_earlier, longest_ongoing, threads, idle, summed_ns, group, call_file, call_line, FUNCTION}]

	function is the name alone. count is an estimate unless summed_ns is 0. If no wait was timed by itself,
	longest_ns is 0, and its start, pid and tid are null. The call is that of the
	heaviest stack.

*processes*
	processes[{pid, pool, count, ppid, name, label, container, container_id, start_ns, end_ns, cpu_ns, off_cpu_ns,
	execs[{name, label, time_ns}], ancestors[{pid, name, label}], libraries[{path, loaded_ns,
	first_sample_ns}]}]

	For a pool, pid is null, and count is how many of its processes started in the range, or null if none
	did. For a process, count is 1.

	container is the name that screens show. It and container_id are null outside containers.

*regions*
	regions[{name, count, merged, total_ns, min_ns, median_ns, p99_ns, max_ns, slow_count}], straddling,
	slow[{name, pid, tid, start_ns, end_ns, duration_ns}]

	straddling is how many regions extend beyond the range. merged is how many of count thinned history has
	merged with others of similar length: median_ns, p99_ns and slow_count are then approximate, and slow
	does not list them. pid and tid are null in a pool.

*diff*
	old_summary, per, cpu, gate{limit_percent, result},
	explanation{verdict, lacks_samples, lines, causes}, renamed[{kind, old, new}],
	functions[{FUNCTION, self, total}], paths[{path, self}].

	summary describes the new profile. Each cpu, self and total is {old_ns, new_ns, change_ns, noise_ns,
	within_noise}. These values are totals if per is run, and nanoseconds per second of data if per is
	second. gate is null without *--fail-above*; its result is passed, within_noise, failed,
	too_few_samples or cut_short. kind is process or module. path lists names from the process down to
	the leaf. If a function on the path shares its name with another, the entry also has long_path.

	lines are the first lines of the text. verdict is unchanged, explained, spread or cancelled.
	lacks_samples is true if lost or suspended samples could explain the change. causes is [{kind, name,
	label, container, total, spread_below{path}, function{FUNCTION, self}, paths[{path, total}]}], the
	largest first. Its kind is grew, shrank, appeared, vanished, or moved if only its paths changed.
	name is the root's; label is null if the cause has several. spread_below is null if one path has
	most of the change. Otherwise function, unless null, has most of it through many callers.

	If both sides have waits, there are also waits[{FUNCTION, reason, total, old_waited_ns,
	new_waited_ns, old_summed_ns, new_summed_ns, path}], waiting and idle. waiting is the sum of waits,
	and idle is the rest; both are like total. waited_ns is never per second, and summed_ns is its
	statistical part. path is the one to the function that has the largest part of the change.

*status*, which has no summary
	version, pid, started_ns, capture, capture_reason, cpu_count, frequency_hz,
	current_frequency_hz, samples_taken, samples_stored, samples_pending, samples_incomplete, lost,
	losses{CAUSE}, history_since_ns, history_bytes, history_max_bytes, retention_ns, state_dir,
	detail_since_ns, detail_bytes, detail_retention_ns, thinning_error,
	history_cut_short, history_error, daemon_cpu_ns, daemon_memory_bytes, workers_cpu_ns,
	workers_memory_bytes, workers_killed, connections, own_processes_only, suspended,
	suspended_since_ns, suspended_until_ns, suspended_ns, jit_workers, processes_without_worker,
	stalls, stalls_reason

# FILTERS

Every command that shows or writes samples takes these filters. If one filter is repeated, a sample
must match any of its values. If different filters are given, a sample must pass all of them.

*--since* _T_, *--until* _T_
	Only this time range: see *TIMES*. If an option is repeated, the last one counts.

*-p*, *--pid* _N_, *-t*, *--tid* _N_
	Only this process, or this thread.

*--process* _GLOB_, *--thread* _GLOB_
	Only processes, or threads, of this name. Without wildcards, *--process* also takes a whole label or
	its file name: billing.py. A linker needs its whole label, since its file names another program. A server that renames itself after its role, as gunicorn does, still
	answers to its own name.

*--unit* _GLOB_
	Only this systemd unit.

*--container* _GLOB_
	Only this container: its host name, at least four first digits of its id, or whatever a screen shows
	for it. *[host]* is all that runs outside containers.

	A container is shown by its host name, or without one by its short id. It is shown by both, as in
	"web (3f2a1b9c0d12)", if it shares the name, has had another, or has unusual characters in it.

*--cgroup* _GLOB_
	Only this cgroup and those below it: a path, with or without /sys/fs/cgroup, or one cgroup's name.

*--uid* _USER_
	Only processes of this effective user: a name or a number, or up to 256 with commas between them.

*--by* _WHAT_
	Choose what the roots of a tree, the first element of *folded* and a timeline's tracks are.
	*process*, the default, and *thread* group by name. *label*, *unit*, *container* and *user* group by
	those. *pid* and *tid* keep each process or thread apart, and add #2 where an id was used again.
	With *none*, stacks start at their outermost function.

	A unit is the innermost service or scope; a cgroup outside any is shown by its path, and the root
	cgroup as *[no unit]*. Processes outside containers are *[host]*. In a profile from another machine,
	a user is a number.

*--focus* _PATTERN_, *--hide* _PATTERN_
	*--focus* keeps only the stacks that contain a match, and *--hide* drops them. The header says how
	much time is hidden.

*--collapse* _PATTERN_
	Count the time of a matching function's callees as its self time. *--focus* and *--hide* still see
	those callees.

*--skip* _PATTERN_
	Leave out the matching frames, and keep the stack. Their self time goes to the caller, at the line of
	the call. *--skip @std* leaves a program's own functions. A path skips only its last step. A root,
	*[incomplete]* and *[off-cpu]* are never skipped, and a stack that would have no function left keeps
	its outermost one. The other patterns still see skipped frames, and a path may name them or leave
	them out. *--highlight* counts the time through a skipped function, but colours nothing for it.

*--highlight* _PATTERN_[=_COLOUR_]
	Mark matching functions and their callees in red, green, yellow, blue, magenta or cyan.

*--region* _NAME_ [*--slower-than* _D_]
	Only what a thread did inside its own regions that match this name or glob. With *--slower-than*,
	only inside those that took longer than _D_. A saved _.profd_ keeps just the matching regions, and
	the regions nested in them.

*--wall*, *--no-idle*, *--reason* _WHY_
	*--wall* counts waiting as well as CPU time: see *WAITS*. *--no-idle* does too, without the idle waits.
	*--reason* keeps only the waits with this reason, or with several between commas, and no CPU time. A file
	that was saved with waits always shows them. *push* takes none of these.

*--save-view* _FILE_, *--view* _FILE_
	*--save-view* writes the filters to a file. *--view* applies a file's filters as if they were typed
	at this point of the command line.

*--exact*
	Read full detail, however long it takes. Without it, a long range is answered from thinned history,
	and the header says how exact the answer is. It is an error where only thinned history is left, and
	with a file that was saved from thinned history.

*--include-suspended*
	Also show the samples that were taken while the program had suspended profiling.

*--show-runtime*
	Also show an interpreter's or virtual machine's own frames: see *SCRIPTS*.

*--no-inline*
	Leave out inlined frames. Their time counts as that of the function that holds them, at the line of
	the call. A _.profd_ file keeps them.

*--debug-dir* _DIR_
	Also look for binaries and debug files in and under _DIR_: see *STRIPPED PROGRAMS*. It may be
	repeated.

# STRIPPED PROGRAMS

Every command that shows or writes functions first improves the profile's names. For code that lacks
lines, it looks for a file with the same build-id: at the program's own path, in _/usr/lib/debug_, under
each *--debug-dir*, and on the servers in *DEBUGINFOD_URLS*. That gives functions, lines and inlined
frames, to history and to saved profiles, and whatever is saved or pushed carries them. A module without a
build-id is never renamed. A file of another build, a damaged file and a failing server each cost a warning.

A file is read only if the program's owner and the users who ran it could read it too. For a saved profile,
anyone must be able to read it, unless it is under *--debug-dir*.

Downloads go busiest module first, and Ctrl-C skips them. The answer waits 10 s for them at most. The
download that is then under way goes on in the background, as *profd-fetch*, for the next command. The
kernel's debug file comes last, and only if a quarter of the time is in the kernel. In *record* and
*attach*, SIGTERM and SIGHUP also end only the wait, so the samples are still saved.

If a tenth of the time is in code without names, a warning lists the modules and says how to get them.

# SCRIPTS

A Python function is a frame like any other, among the native frames. Its name is the qualified name,
such as Order.price or <module>; before Python 3.11 it is the plain name. Its module is the base name
of its file. Screens show as much of the path as tells the profile's scripts apart, such as
template/base.py, and always the folder of an \_\_init\_\_.py. They show an extension without its ABI
tag, as \_json.so, unless two would look alike. JSON and the exports keep the whole base name. In *top*
and the report, the frames of Python, Java and JavaScript are green.

In a stack that has a Python frame, the interpreter's own C frames are folded: they are left out, and
their time goes to the nearest frame above them. Extensions, other libraries, the kernel and the root
*\_start* stay. If the interpreter has symbols, the garbage collector shows as one frame,
*[garbage collection]*. In a program that has Python linked in, only the functions Py\*, \_Py\* and
\_TAIL_CALL\_\* are folded. Patterns match the folded stack. *--show-runtime* turns folding off, and a
_.profd_ file always has every frame.

*[python: frames missing]* and *[python: unnamed]* stand for frames that profd could not read. The
header counts the samples that have one. It also counts the samples of an interpreter whose Python
frames profd cannot read at all, and says why.

A function is known by its name, its file's path and its first line, whichever user or container ran
it. If the function moves to another line while history runs, it shows as two. *diff* pairs functions
across an edit, and across a move to another folder.

*source* shows a function's lines as the interpreter counts them. Of code outside any function, such
as <module> or a class's body, a _profd_ or _html_ file holds the sampled lines only, because such code
often contains keys. Code from <string> or <frozen ...> has no file, and *--asm* does not apply to a
script.

If a script was edited after a process that ran it started, its lines may have moved. *source* and
*top* show it with a warning, and a _profd_ or _html_ file holds none of its text. A process starts at
its exec, and a forked worker when its parent did. profctl goes by the change time of the file and of
the symbolic links in its path, so *cp -p*, *rsync* and a package upgrade count as edits, and so does
*chmod*. It does not notice that a folder was renamed. Under *--source-path*, it goes by the
modification time.

A script may have run in a container, with mounts of its own, or by a relative path from another
directory. profctl then reads its file through a process that ran it and still runs, and never from
outside that process's root or working directory. If there is no such process, give *--source-path*.

## Java and JavaScript

The rules above hold for Java and JavaScript too, with these differences.

A Java method has its package, as in com.shop.Order.price, and its parameters are its signature. A
JavaScript function has its own name, or is (anonymous). Screens add what tells namesakes apart:
parse(int), or (anonymous) (app.js:12). Functions of one name that start on one line count as one. A
function is one row in whichever tier it ran, and has its own file as its module even where it is
inlined. The module of code that is built into Node is its whole name, such as node:internal/fs/utils,
so module:node:\* matches all of it. Java's path is its package's folders: module:com/shop/\*.

The frames of libjvm.so, of Java's launcher, of V8 and of their generated stubs are folded. What
the virtual machine does stays visible as one frame, also in its own threads:

- For both: *[garbage collection]*, *[compilation]* and *[deoptimization]*.
- For Java: *[class loading]*, and *[safepoint]* while threads are stopped.
- For JavaScript: *[regular expression]*, and the built-ins that a script called, such as JSON.parse
  and Array.prototype.sort.

These names come from the virtual machine's symbols. Without a symbol, the time goes to the caller:
Debian's libnode.so has one for JSON.parse, but none for Array.prototype.sort. So does the time of a
built-in that V8 has inlined. The rest of node, such as its zlib, OpenSSL and libuv, is folded where it
calls a script, and stays where it works for one. JNI libraries and addons always stay.

*[java: unnamed]*, *[javascript: unnamed]* and *[javascript: frames missing]* are counted in the header.
*[java: virtual thread]* stands between a carrier thread's frames and those of a virtual thread.

Code from node:..., <anonymous>, [eval] or <generated> has no file. A class does not say where its
source is, so profctl looks for Java, Kotlin, Scala and Groovy under each *--source-path* _DIR_, or else
under the working directory. _DIR_ may be the root of the packages, the file's own folder, or any folder
above them, such as a project's. A file counts only if it declares the class's package, and if two
different files do, profctl shows neither. The search leaves out hidden folders, node_modules, links to
folders and other file systems, and stops after 500,000 names or 3 seconds. The working directory is
searched in depth only if it has src, .git, or a file of Maven, Gradle, sbt or Ant. profctl cannot tell
that a file was edited between the build and the start of the process.

# OTHER RUNTIMES

If at least a tenth of the samples, and at least five, are in a runtime that profd cannot read, the
header names the runtime and says what would help. profctl knows a runtime by the names of its files.

- For .NET, Mono, Erlang, Deno, Wasmtime, Julia and Node's WebAssembly, it counts the samples with
  unnamed generated code, *[anonymous]*. It does the same for code of an unknown origin.
- For Ruby, PHP, Perl, Lua, LuaJIT, PyPy, R, Tcl, Bun and OpenJ9, it also counts the samples in the
  runtime's own files, unless a perf map names one of their frames.

# FUNCTIONS

Different functions with the same name and module are kept apart. Screens, _pprof_ and _firefox_ add
to the name whatever tells them apart in that profile: parse(int), work (twin.c), work (twin.c:12) or
work (0x1130). _folded_ has plain names only.

*callers*, *source* and patterns all accept a function in this form:

	\[_MODULE_:]_NAME_[(_PARAMETERS_)][ (_PLACE_)]

_NAME_ is a whole name, a glob on whole names, or a name's last components, with or without template
arguments. What a compiler adds may be left out: Cart::fmt and Debug::fmt match <Cart as Debug>::fmt,
and Cart.Add matches main.(\*Cart[...]).Add. In _PARAMETERS_, spaces, namespaces, packages and template
arguments are optional. _PLACE_ is the end of a source file's path, with or without :_LINE_, or the
function's address. Only the closest matches count: read matches File::read only if the chosen
processes have no function named just read. _MODULE_ is a file's base name, or the end of a script's
path. A name or module that a screen has shortened can be typed as it is shown. If nothing matches more
closely, a plain _NAME_ matches a function of Fortran, Ada or Pascal in any case, and dgemm matches
dgemm\_.

# PATTERNS

A _PATTERN_ is one of: a function as above, which may match several functions; module:_GLOB_; *@std* or
*@system*; or a path of direct calls, a;b;c. A path may start at a root, such as a process's name, and
then matches only under a *--by* that has that root. profctl warns if a pattern matches nothing, and
gives the nearest name.

*@std* is the standard libraries of C, C++, Rust, Go, Python, Java and Node, also where they are inlined
or linked into the program, and PLT stubs. It goes by a function's module and source file, or by its name
if the file is unknown. Garbage collectors and Python's C extensions are not in it. *@system* is *@std*
and the kernel.

_GLOB_ matches a module's base name. If it has a /, it matches a script's whole path, or the end of the
path from any folder on: module:django/db/\* is all the code under that folder.

A _.profd_ that is saved with filters does not contain the hidden stacks, but records how much time they
had. It does contain collapsed and skipped calls; its *--collapse*, *--skip* and *--highlight* patterns
are stored, and applied when the file is read.

# VIEW FILES

```
[view]
version = 1
process = nginx
hide = module:libssl*
hide = main;load_config  # a comment
highlight = ngx_http_*=red
```

Each key is the name of an option under *FILTERS*, or *sort*, and may be repeated like the option.
*exact*, *include-suspended*, *show-runtime* and *no-inline* take true or false. Times are saved as typed, so
10s always means the last ten seconds. A value in double quotes may contain C escapes. An unknown key
is an error.

# TIMES

10s, 1.5m, 1h30m, 1d; also -10s, "10s ago", now
	That long ago; in a file, that long before its end. A number without a unit is seconds, but it is
	refused if it looks like a time of day (HHMM, HHMMSS or H.MM), such as 0310 or 1800.

\+2s
	That long after a file's start.

03:10, 14:03:20.250, 2pm, "Monday 14:00"
	The latest occurrence of that time before the end of the data. If that would put *--until* before
	the start of the range, the next occurrence is used, provided that it is on the same day as the
	start or within 12 hours of the end of the data. So at 21:04, *--since 20:59 --until 21:09* ends
	now. In the same way, if *--until* has a date, *--since* moves back to an occurrence before it.

2026-03-01T14:03, "Mar 01 14:03:00", today, "yesterday 14:00"
	That date, at midnight unless a time is given. You can paste timestamps from *journalctl*(1),
	*systemctl*(1), *date*(1) and common logs. A date without a year is the latest such date that is at
	most a month after the end of the data. These are refused: an ambiguous date such as 01/02/2026, a
	weekday that contradicts its date, and a time that daylight saving skipped or repeated on that date.

"14:03 UTC", "14:03 +01:00", "14:03 CET", "14:03 Europe/Berlin"
	Any time or date may have a time zone; the default is local time. CST, IST, BST and AST each name
	several zones, so they are accepted only if they are the local zone's abbreviation.

1772373780, @1772373780.5
	Unix time. With 13, 16 or 19 digits it is in milliseconds, microseconds or nanoseconds.

mark:_NAME_, load:_LIBRARY_, start:_PROCESS_
	The time of that event. If it happened more than once, *--until* uses the latest occurrence, and
	*--since* uses the latest one before *--until*. _LIBRARY_ is a glob on the file's base name, and
	_PROCESS_ is as for *--process*. Loads and marks by a process that the other filters select take
	precedence over any others. In history, root's marks and your own take precedence over other users'
	marks.

A duration _D_ is one or more numbers with units, as in 250ms, 1h30m or "2 hours". The units are ns,
us, ms, s, m, h, d, w, month and y. 1:30:00 and PT1H30M work too, and a number without a unit is seconds.

# ENVIRONMENT

*PROFD_SOCKET*
	The daemon's socket. The default is _/run/profd/socket_. *--socket* overrides this variable.

*DEBUGINFOD_URLS*
	Servers of debug files and source, with spaces between them. Without it, nothing is downloaded. The
	other variables of *debuginfod-client-config*(7) apply too.

*PROFD_STORED_NAMES*
	If it is not empty, names are shown as they were stored.

*XDG_CACHE_HOME*
	Names are cached in its folder _profd_, by default _~/.cache/profd_. It may be deleted at any time.

*NO_COLOR*
	Turns colour off.

*COLUMNS*
	The width of reports.

# EXIT STATUS

0 on success, even if no sample matches; 1 on failure; 2 on wrong usage; 3 when *diff --fail-above*
finds too much growth. *record* exits with its command's status, as a shell would. For a truncated
file, profctl shows the readable part, prints a warning and exits 1. The same holds for a file that was
saved from truncated data.

# EXAMPLES

```
profctl record -- make -j8
profctl attach nginx -d 10s -o nginx.profd
profctl tree --by unit --depth 1
profctl diff 1h..mark:deploy mark:deploy..
profctl dump --since 03:10 --until 03:15 --unit nginx
profctl tree --inverted -i nginx.profd
```

# SEE ALSO

*profd*(8), *profd.conf*(5), *profd-push*(8), *libprofd*(3)
