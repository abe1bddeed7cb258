"""Who may command the aircraft and its gimbal. The pilot comes first."""
