profd-push(8)

# NAME

profd-push - send the CPU profiler's history to Grafana Pyroscope or Parca

# SYNOPSIS

*profd-push* [_OPTION_...] _URL_

*systemctl enable --now profd-push*

# DESCRIPTION

This is the program that *profctl push* runs; *profctl*(1) has its options. Its service is off until
it is enabled. It runs in a sandbox as user *profd-push*, with group *profd* so that it sees every
process. After a failure that waiting cannot mend, systemd starts it again every 5 minutes; after
wrong usage it stays stopped.

# FILES

_/etc/profd-push.conf_
	Sets *URL* and *OPTIONS*, as an EnvironmentFile of *systemd.exec*(5). Files that the options name
	must be readable by group *profd-push*, and lie outside _/home_, _/root_ and _/tmp_.

_/var/lib/profd-push/cursor_
	How far the service has come.

# SEE ALSO

*profctl*(1), *profd*(8)
