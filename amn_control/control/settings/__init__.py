"""What the user tells the controller: parameters, and the robot's description."""
