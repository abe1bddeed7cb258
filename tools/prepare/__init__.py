"""One-off commands that turn public data into the folders that the shipped recipes name."""
