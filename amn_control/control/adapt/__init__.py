"""From the stream of states and commands to better weights."""
