# The ros2_control side, for your controller manager: pass commands straight to the hardware.
# amn_controller's `topics.command` is then forward_effort_controller/commands.
controller_manager:
  ros__parameters:
    update_rate: 500  # the same as amn_controller's
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    forward_effort_controller:
      type: forward_command_controller/ForwardCommandController

forward_effort_controller:
  ros__parameters:
    # Commands carry no names, so this order must be that of amn_controller's `joints`.
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    interface_name: effort  # or position, or velocity: amn_controller's `command_interface`
