"""ROS messages to and from plain arrays."""
