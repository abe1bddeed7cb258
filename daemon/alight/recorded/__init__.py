"""Where recorded pictures were taken: photo tags, DJI subtitles and MAVLink logs."""
