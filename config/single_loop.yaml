# A tank's level, held by an inlet valve. See docs/guides/single-loop.md.
/**:
  ros__parameters:
    joints: [level]  # any one name
    command_interface: process
    update_rate: 10  # Hz of the measurement; 0.1 is one every 10 s

    # All std_msgs/Float64.
    topics:
      state: tank/level
      reference: tank/setpoint
      command: tank/valve

    # Your present PI. A larger output must raise the measurement.
    gains:
      level: {p: 4.0, i: 2.0}

    # The actuator's range.
    limits:
      level: {min: 0.0, max: 1.0}

    model:
      path: ~/.ros/amn_control/single_loop.npz
      # Float64 topics of whatever else changes the output that is needed.
      # extra_inputs: [tank/supply_pressure]
