# A UR arm under MoveIt. For Dynamixels, change the joints and update_rate.
# See docs/guides/position-arm.md.
/**:
  ros__parameters:
    # In the order of the forward controller's own `joints`.
    joints:
      - shoulder_pan_joint
      - shoulder_lift_joint
      - elbow_joint
      - wrist_1_joint
      - wrist_2_joint
      - wrist_3_joint
    command_interface: position
    update_rate: 500  # Hz of joint_states: 125 for a CB3, often 100 for Dynamixels

    topics:
      state: joint_states
      command: forward_position_controller/commands

    # The servos close the position loop, so no gains are needed. A slow integral removes the sag
    # of soft servos before anything is learned:
    # gains:
    #   shoulder_lift_joint: {i: 2.0}

    model:
      path: ~/.ros/amn_control/position_arm.npz
