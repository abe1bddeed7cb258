"""Objects to metres. Positions are north, east and down from the autopilot's origin."""
