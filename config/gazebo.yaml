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
    # Stable with up to three periods of delay.
    gains:
      waist: {p: 600.0, i: 3600.0, d: 21.0}
      shoulder: {p: 1600.0, i: 9600.0, d: 60.0}
      elbow: {p: 600.0, i: 3600.0, d: 13.5}
      forearm_roll: {p: 48.0, i: 300.0, d: 0.9}
      wrist_pitch: {p: 100.0, i: 600.0, d: 1.95}
      wrist_roll: {p: 32.0, i: 192.0, d: 0.6}
