# The demo arm in Gazebo, through ros_gz_bridge. gazebo.launch.py adds robot_description.
/**:
  ros__parameters:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    command_interface: effort
    update_rate: 500.0
    use_sim_time: true
    topics:
      # The bridge has no array message, so each joint has a Float64 topic.
      joint_commands:
        - /model/arm/joint/waist/cmd_force
        - /model/arm/joint/shoulder/cmd_force
        - /model/arm/joint/elbow/cmd_force
        - /model/arm/joint/forearm_roll/cmd_force
        - /model/arm/joint/wrist_pitch/cmd_force
        - /model/arm/joint/wrist_roll/cmd_force
    # Stable with up to two periods of delay. Halve p and i, and take 70% of d, for three.
    gains:
      waist: {p: 1200.0, i: 7200.0, d: 29.4}
      shoulder: {p: 3200.0, i: 19200.0, d: 84.0}
      elbow: {p: 1200.0, i: 7200.0, d: 18.9}
      forearm_roll: {p: 96.0, i: 600.0, d: 1.26}
      wrist_pitch: {p: 200.0, i: 1200.0, d: 2.73}
      wrist_roll: {p: 64.0, i: 384.0, d: 0.84}
