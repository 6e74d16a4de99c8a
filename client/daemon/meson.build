client_daemon_sources = files()
