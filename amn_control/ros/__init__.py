"""Nodes and message conversion: the only place that imports rclpy."""
