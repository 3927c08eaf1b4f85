"""Learning rules: how the weights move after each sample."""
