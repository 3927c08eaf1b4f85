"""Streaming a log through the node's own learner."""
