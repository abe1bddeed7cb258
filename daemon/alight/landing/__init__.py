"""The emergency landing. Start with `rules`."""
