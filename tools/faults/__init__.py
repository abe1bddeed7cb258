"""A daemon on a bench, and all that a flight can do to it. The fault tests and the soak share this."""
