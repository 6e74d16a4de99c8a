profd-push(8)

# NAME

profd-push - send the CPU profiler's history to Grafana Pyroscope or Parca

# SYNOPSIS

*profd-push* [_OPTION_...] _URL_

*systemctl enable --now profd-push*

# DESCRIPTION

*profd-push* is the program that *profctl push* runs; *profctl*(1) lists its options. Its service is off
until you enable it. The service runs in a sandbox as user *profd-push*, and is in group *profd* so that
it sees every process. After a permanent failure, such as an expired token, systemd restarts the service
every 5 minutes. After wrong usage, the service stays stopped.

# FILES

_/etc/profd-push.conf_
	Sets *URL* and *OPTIONS*, as an EnvironmentFile of *systemd.exec*(5). Files that the options name
	must be readable by group *profd-push*, and lie outside _/home_, _/root_ and _/tmp_.

_/var/lib/profd-push/cursor_
	The time up to which the service has sent history.

_/var/cache/profd-push_
	Cached names, and the files that *--debuginfod* has downloaded.

# SEE ALSO

*profctl*(1), *profd*(8)
