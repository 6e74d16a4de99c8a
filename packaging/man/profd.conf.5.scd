profd.conf(5)

# NAME

profd.conf - settings of the always-on CPU profiler

# DESCRIPTION

*profd*(8) reads _/etc/profd.conf_ when it starts; after a change, run *systemctl restart profd*.
Each setting is also a flag, which overrides the file.

A line is _name_ = _value_, a comment that starts with *#* or *;*, or the optional heading
*[profd]*. A value may be quoted, and may be followed by a space and a comment. The file may be up to
1 MiB. If a setting is invalid, profd prints its line number and the accepted values, and does not start.

# SETTINGS

*frequency* = _HZ_
	Samples per second on each busy CPU, from 1 to 10000. The default is 99.

*retention* = _DURATION_
	How long history is kept, from 1s to 100 years. The value needs a unit, as in 90m, 24h or 7d. The
	default is 30d. Nothing older is kept, in full or thinned.

*detail-retention* = _DURATION_
	How long every sample is kept, at most *retention*. Older history is thinned: totals by program stay
	exact, and shares within a program become estimates. The default is *retention* if that is set, or
	else 24h.

*max-size* = _SIZE_
	The maximum size of history, from 64K to 1024T. Detail is deleted before age. K, M, G and T
	are powers of 1024, so 1g, 1GB and 1GiB are the same. The default is 256M for each CPU, but at most
	a tenth of the file system.

*stalls* = *true* | *false*
	Keep waits in history, for *profctl waits* and *--wall*. The default is true. *attach* and *record*
	take *--wall* either way.

*state-dir* = _DIR_
	Where history is kept. The default is _/var/lib/profd_. For the service to use another directory,
	create it as root and allow it with *systemctl edit profd*:

	```
	[Service]
	ReadWritePaths=/srv/profd
	```

*socket* = _PATH_
	The path to listen on, of up to 107 bytes. The default is _/run/profd/socket_. The service ignores
	this setting, and takes its socket from *ListenStream=* in *profd.socket*.

*no-bpf* = *true* | *false*
	Capture stacks without BPF, at a higher cost. The default is false.

# EXAMPLE

Three months of history, two days of it in full, in at most 4 GiB:

```
retention = 90d
detail-retention = 2d
max-size = 4G
```

# SEE ALSO

*profd*(8), *profctl*(1)
