"""Runs a program that writes a perf map."""

# Other PID namespaces have the same PIDs, and so the same names for their maps. The first word
# after this is a file to copy to the new /tmp. The command follows, and runs there.
WITH_OWN_TMP = ["unshare", "--mount", "sh", "-c",
                'exec 3<"$0" && mount -t tmpfs tmpfs /tmp && cat <&3 >"/tmp/${0##*/}" && '
                'exec 3<&- && chmod 755 /tmp/* && cd /tmp && exec "$@"']
