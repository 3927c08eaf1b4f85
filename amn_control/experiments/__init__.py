"""Logs, fitting, replay and reports. No ROS install is needed."""
