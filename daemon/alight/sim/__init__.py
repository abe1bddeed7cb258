"""A simulated world and aircraft. The rest of alight gets only pixels and MAVLink from it."""
