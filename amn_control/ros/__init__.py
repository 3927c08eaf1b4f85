"""Nodes and message conversion: with `demo`, the only place that imports rclpy."""
