"""What the network is made of, and how the loop evaluates it."""
