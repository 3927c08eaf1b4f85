<?xml version="1.0"?>
<!-- The demo arm: six joints, 0.9 m of reach. It lists no payload; the simulators add one.
     <dynamics> is for Gazebo; the MuJoCo plant has a friction law of its own. Damping is light,
     because with more of it one joint's dry friction leaks into the others in Gazebo. -->
<robot name="amn_arm">
  <material name="grey"><color rgba="0.75 0.77 0.8 1"/></material>
  <material name="blue"><color rgba="0.16 0.44 0.75 1"/></material>

  <link name="world"/>
  <joint name="mount" type="fixed">
    <parent link="world"/>
    <child link="base"/>
    <origin xyz="0 0 0.6"/>
  </joint>
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.06"/>
      <mass value="5.0"/>
      <inertia ixx="0.0185" iyy="0.0185" izz="0.025" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.1" length="0.12"/></geometry>
      <material name="grey"/>
    </visual>
  </link>

  <joint name="waist" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.12"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="120" velocity="3.2"/>
    <dynamics damping="0.12" friction="1.8"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="3.5"/>
      <inertia ixx="0.0106" iyy="0.0106" izz="0.00984" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.07"/>
      <geometry><cylinder radius="0.075" length="0.14"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0.06 0.14" rpy="0 0.4 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="200" velocity="3.2"/>
    <dynamics damping="0.2" friction="3"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.2"/>
      <mass value="5.0"/>
      <inertia ixx="0.0704" iyy="0.0704" izz="0.00756" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.2"/>
      <geometry><cylinder radius="0.055" length="0.4"/></geometry>
      <material name="grey"/>
    </visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 -0.06 0.40" rpy="0 1.0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="120" velocity="3.2"/>
    <dynamics damping="0.12" friction="1.8"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.11"/>
      <mass value="2.4"/>
      <inertia ixx="0.0112" iyy="0.0112" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.11"/>
      <geometry><cylinder radius="0.05" length="0.22"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="forearm"/>
    <child link="wrist"/>
    <origin xyz="0 0 0.22"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="30" velocity="3.2"/>
    <dynamics damping="0.03" friction="0.45"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="1.4"/>
      <inertia ixx="0.00316" iyy="0.00316" izz="0.00175" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.07"/>
      <geometry><cylinder radius="0.05" length="0.14"/></geometry>
      <material name="grey"/>
    </visual>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist"/>
    <child link="hand"/>
    <origin xyz="0 0 0.14" rpy="0 0.4 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="30" velocity="3.2"/>
    <dynamics damping="0.03" friction="0.45"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="1.0"/>
      <inertia ixx="0.00146" iyy="0.00146" izz="0.00125" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.05"/>
      <geometry><cylinder radius="0.05" length="0.1"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="hand"/>
    <child link="tool"/>
    <origin xyz="0 0 0.10"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="16" velocity="3.2"/>
    <dynamics damping="0.016" friction="0.24"/>
  </joint>
  <link name="tool">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="1.2"/>
      <inertia ixx="0.00268" iyy="0.00268" izz="0.00486" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.025"/>
      <geometry><cylinder radius="0.09" length="0.05"/></geometry>
      <material name="grey"/>
    </visual>
  </link>
</robot>
