profd(8)

# NAME

profd - always-on CPU profiler

# SYNOPSIS

*profd* [_OPTION_...]

# DESCRIPTION

*profd* samples every CPU, unwinds each sample to a complete call stack, and keeps a history on disk.
*profctl*(1) queries that history. Programs need no frame pointers, no rebuild and no
restart.

The daemon stays in the foreground. Once it answers *profctl status*, it is sampling. On SIGTERM or
SIGINT it writes out its history and exits.

# OPTIONS

A flag overrides the setting of the same name in *profd.conf*(5), which gives the accepted values.

*--frequency* _HZ_
	Samples per second on each busy CPU. The default is 99.

*--retention* _DURATION_
	Keep history this long. The default is 30d.

*--detail-retention* _DURATION_
	Keep every sample this long, and only thinned history after that. The default is *--retention* if
	that is set, or else 24h.

*--max-size* _SIZE_
	Keep at most this much history. The default is 256M for each CPU, but at most a tenth of the
	file system.

*--stalls* *true*|*false*
	Keep waits in history. The default is true.

*--state-dir* _DIR_
	Keep history in this directory. The default is _/var/lib/profd_.

*--socket* _PATH_
	Listen on this socket. The default is _/run/profd/socket_. A socket passed by systemd takes
	precedence.

*--no-bpf*
	Capture stacks without BPF, at a higher cost. Interrupt handling on an idle CPU is then not
	sampled, at most 64 KiB of a stack is copied, unwinding does not cross to another stack for Go or
	signal handlers, and there are no waits. profd falls back to this mode if it cannot use
	BPF. Inside a PID namespace, profd does not start without BPF.

*--config* _FILE_
	Read settings from this file. The default is _/etc/profd.conf_.

*--version*
	Show the version.

*-h*, *--help*
	List the options.

# THE SERVICE

*profd.service* starts at boot and logs to the journal. *profd.socket* starts and stops with the
service, so a client's connection does not start a profd that you stopped.

The service runs as root with few capabilities and no network, and can write only to its history
directory. *systemctl cat profd* gives the reason for each capability. These capabilities are powerful,
so the sandbox limits the damage from bugs, but would not contain a compromised daemon. That is why
programs' files are parsed by separate worker processes, which run as user 65534, with no capabilities
and under a narrow system call filter. A process that generates code, such as Java or Node, gets a
worker of its own, which can read that process's memory and nothing else. Another compares code that a
process has moved to huge pages with its file. A process that is not dumpable gets neither.

# MOUNTS AND MEMORY

profd keeps files open only on its own root mount, and closes a deleted file within 10 s. For a
program on another mount, profd copies the parts that it needs into memory. So profd makes an *umount*
fail only during such a copy, or while it reads a program that is too large to copy.

The daemon, its workers and those copies share 256 MB. Function names are looked up first. Line numbers
are read at low priority, and are left out for a file whose debug information does not fit.
*profctl*(1) then reads them when it is asked. profd notices a new debug file by itself.

# ACCESS

Anyone may connect. Root and the members of group *profd* see everything. Other users see only the
processes that were their own and dumpable (see *PR_SET_DUMPABLE* in *prctl*(2)) when sampled. For
these users, kernel frames are folded into one *[kernel]* frame.
To let a user see everything from their next login:

	usermod --append --groups profd _USER_

# ENVIRONMENT

*PROFD_DEBUG*
	When set, log in detail, including the kernel's reasons if it rejects the BPF program.

*PROFD_NO_PYTHON*
	When set, do not read Python's frames. Stacks have *[python: frames missing]* in their place.

# FILES

_/etc/profd.conf_
	The settings. This file is optional.

_/run/profd/socket_
	Where clients connect.

_/var/lib/profd_
	The history. The directory is created again if it is removed. Purging the Debian package deletes it.

# EXIT STATUS

0 when profd was asked to stop, 1 on failure, and 2 on wrong usage. 75 when its state directory was
removed and only systemd can create it again; the service then restarts.

# SEE ALSO

*profctl*(1), *profd.conf*(5)
