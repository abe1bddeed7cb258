"""The `alight` command."""
