"""From a state to a command: screen, governor, feed-forward, gate, PID."""
