"""Everything that talks to another process."""
