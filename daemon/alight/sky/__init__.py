"""Other drones."""
