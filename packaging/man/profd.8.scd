profd(8)

# NAME

profd - always-on CPU profiler

# SYNOPSIS

*profd* [_OPTION_...]

# DESCRIPTION

*profd* samples every CPU, unwinds each sample to a whole call stack, and keeps a history on disk.
*profctl*(1) asks it where the time went. Programs need no frame pointers, no rebuild and no
restart.

It stays in the foreground. Once it answers *profctl status*, it is sampling. On SIGTERM or SIGINT
it writes out its history and exits.

# OPTIONS

A flag overrides the setting of the same name in *profd.conf*(5), which gives the accepted values.

*--frequency* _HZ_
	Samples a second on each busy CPU. The default is 99.

*--retention* _DURATION_
	Keep history this long. The default is 24h.

*--max-size* _SIZE_
	Keep at most this much history. The default is 256M for each CPU, within a tenth of the file
	system.

*--state-dir* _DIR_
	Keep history here, in place of _/var/lib/profd_.

*--socket* _PATH_
	Listen here, in place of _/run/profd/socket_. A socket passed by systemd comes first.

*--no-bpf*
	Capture stacks without BPF, at a higher cost. Interrupt work on an idle CPU
	then goes unseen, a stack is copied up to 64 KiB, Go and signal handlers are not
	followed to another stack, and there is no *--wall*. profd does this by itself
	where it cannot use BPF. Inside a PID namespace it does not start without BPF.

*--config* _FILE_
	Read settings from here, in place of _/etc/profd.conf_.

*--version*
	Show the version.

*-h*, *--help*
	List the options.

# THE SERVICE

*profd.service* starts at boot and logs to the journal. *profd.socket* starts and stops with it, so
a stopped profd stays stopped.

The service runs as root with few capabilities and no network, and sees the file system read-only
but for its history. *systemctl cat profd* gives the reason for each capability. They are strong
ones, so the sandbox limits mistakes but would not hold a daemon that was taken over. That is why
programs' files are parsed by workers, as user 65534, with no capability and under a narrow system
call filter.

# MOUNTS AND MEMORY

profd keeps files open only on its own root mount. What it needs of a program on another mount, it
copies into memory; an *umount* fails only during the moment of a copy, or while profd reads a
program that is too large to copy. It closes a deleted file within 10 s.

The daemon, its workers and those copies share 256 MB. Functions are named first. Lines are read at
low priority, and are left out for a file whose debug information does not fit.

profd keeps the names that it has found while a program is in use. After installing debug symbols,
run *systemctl restart profd*.

# ACCESS

Anyone may connect. Root and the members of group *profd* see everything. Anyone else sees only the
processes that were their own and dumpable when sampled, with kernel frames folded into *[kernel]*.
To let a user see everything from their next login:

	usermod --append --groups profd _USER_

# ENVIRONMENT

*PROFD_DEBUG*
	When set, log in detail, with the kernel's reasons for refusing the BPF program.

# FILES

_/etc/profd.conf_
	The settings. It need not exist.

_/run/profd/socket_
	Where clients connect.

_/var/lib/profd_
	The history. It is made again if it is removed. Purging the Debian package deletes it.

# EXIT STATUS

0 when it was asked to stop, 1 on failure, and 2 on wrong usage. 75 when its state directory has gone
and only systemd can make it again; the service then restarts.

# SEE ALSO

*profctl*(1), *profd.conf*(5)
