"""What the plant should do: each gives position, velocity and acceleration at a time."""
