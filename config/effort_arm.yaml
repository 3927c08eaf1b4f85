# The demo arm, commanded in torque. `amn init` writes a file like this from your own URDF.
# See docs/guides/effort-arm.md, and ros2_control.yaml for the other end of the topics.
/**:
  ros__parameters:
    # In the order of the forward controller's own `joints`.
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    command_interface: effort
    update_rate: 500  # Hz of joint_states

    topics:
      state: joint_states
      command: forward_effort_controller/commands

    # These must hold the arm on their own: they are all there is before anything is learned, and
    # all that the guard has.
    gains:
      waist: {p: 350, i: 2800, d: 42}
      shoulder: {p: 650, i: 5200, d: 78}
      elbow: {p: 190, i: 1500, d: 23}
      forearm_roll: {p: 16, i: 130, d: 1.9}
      wrist_pitch: {p: 19, i: 150, d: 2.3}
      wrist_roll: {p: 8, i: 66, d: 1.0}

    # Launch with urdf:=FILE for the limits and the rigid-body term. Without one, give the limits:
    # limits:
    #   waist: {min: -120, max: 120}

    model:
      path: ~/.ros/amn_control/effort_arm.npz
