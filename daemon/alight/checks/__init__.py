"""What `alight doctor` checks. Each check yields findings, and each failure says how to fix it."""
