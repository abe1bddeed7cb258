"""The flight log, in MCAP. docs/flight-log.md describes the format."""
