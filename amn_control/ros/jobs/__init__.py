"""What the controller does with each state: one job for each way of using it."""
