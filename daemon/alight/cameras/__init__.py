"""Sources of frames: recordings, and live cameras."""
