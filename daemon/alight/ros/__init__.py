"""The ROS 2 bridge. Nothing else in alight imports ROS."""
