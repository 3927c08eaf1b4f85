# A differential-drive base, between Nav2 and the drive. See docs/guides/mobile-base.md.
/**:
  ros__parameters:
    # The components of the twist to correct. Add linear_y for a base that moves sideways.
    joints: [linear_x, angular_z]
    command_interface: twist
    mode: correct  # `passive` only learns
    update_rate: 50  # Hz of the odometry

    topics:
      state: diff_drive_controller/odom
      nominal: cmd_vel
      command: diff_drive_controller/cmd_vel
      # Nav2 sends Twist unless its enable_stamped_cmd_vel is set.
      nominal_type: Twist
      # diff_drive_controller takes only TwistStamped from Jazzy on.
      command_type: TwistStamped

    timeouts:
      nominal: 0.5  # s without cmd_vel before stopping; no more than the drive's own time-out

    gains:
      linear_x: {p: 0.2, i: 0.5}
      angular_z: {p: 0.2, i: 0.5}

    limits:
      linear_x: {min: -1.0, max: 1.0}  # m/s
      angular_z: {min: -2.0, max: 2.0}  # rad/s

    model:
      path: ~/.ros/amn_control/mobile_base.npz
