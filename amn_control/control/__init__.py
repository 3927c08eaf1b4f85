"""The control law, with its parameters, references, limits and faults. No ROS."""
