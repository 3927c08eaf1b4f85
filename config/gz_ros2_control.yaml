# The demo arm under gz_ros2_control. In the URDF, give each joint an effort command interface
# and position and velocity state interfaces, and name this file in the plugin:
#
#   <ros2_control name="arm" type="system">
#     <hardware><plugin>gz_ros2_control/GazeboSimSystem</plugin></hardware>
#     <joint name="waist">
#       <command_interface name="effort"/>
#       <state_interface name="position"/>
#       <state_interface name="velocity"/>
#     </joint>
#     ...
#   </ros2_control>
#   <gazebo>
#     <plugin filename="gz_ros2_control-system" name="gz_ros2_control::GazeboSimROS2ControlPlugin">
#       <parameters>$(find amn_control)/config/gz_ros2_control.yaml</parameters>
#     </plugin>
#   </gazebo>
#
# The arm is limp until effort_controller is active and has a command: start amn_controller first.
controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    effort_controller:
      type: forward_command_controller/ForwardCommandController

effort_controller:
  ros__parameters:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    interface_name: effort

# Pass this file to controller.launch.py too: config:=<this file> urdf:=<the URDF>
amn_controller:
  ros__parameters:
    joints: [waist, shoulder, elbow, forearm_roll, wrist_pitch, wrist_roll]
    command_interface: effort
    update_rate: 500.0
    use_sim_time: true
    topics:
      command: /effort_controller/commands
    # A start. Lower d if the arm buzzes when its joints line up: the bare URDF has no motor inertia.
    gains:
      waist: {p: 600.0, i: 3600.0, d: 21.0}
      shoulder: {p: 1600.0, i: 9600.0, d: 60.0}
      elbow: {p: 600.0, i: 3600.0, d: 13.5}
      forearm_roll: {p: 48.0, i: 300.0, d: 0.9}
      wrist_pitch: {p: 100.0, i: 600.0, d: 1.95}
      wrist_roll: {p: 32.0, i: 192.0, d: 0.6}
