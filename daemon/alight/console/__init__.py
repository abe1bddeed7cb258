"""The web console: a client of the daemon, or of a flight log."""
