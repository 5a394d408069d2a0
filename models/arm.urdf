<?xml version="1.0"?>
<!-- An arm that turns at its waist, and bends at its shoulder and elbow. At zero it points up. -->
<robot name="arm">
  <link name="stand">
    <collision>
      <origin xyz="0 0 0.05"/>
      <geometry><box size="0.24 0.24 0.1"/></geometry>
    </collision>
  </link>

  <joint name="waist" type="revolute">
    <parent link="stand"/>
    <child link="turret"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="200" velocity="3"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="4"/>
      <inertia ixx="0.0364" iyy="0.0364" izz="0.0128" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.15"/>
      <geometry><box size="0.12 0.12 0.3"/></geometry>
    </collision>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.3"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.8" effort="200" velocity="3"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.25"/>
      <mass value="3"/>
      <inertia ixx="0.0644" iyy="0.0644" izz="0.00375" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.25"/>
      <geometry><box size="0.08 0.08 0.5"/></geometry>
    </collision>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="200" velocity="3"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.2"/>
      <mass value="2"/>
      <inertia ixx="0.0275" iyy="0.0275" izz="0.0016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.18"/>
      <geometry><box size="0.06 0.06 0.36"/></geometry>
    </collision>
  </link>

  <joint name="mount" type="fixed">
    <parent link="forearm"/>
    <child link="tool"/>
    <origin xyz="0 0 0.4"/>
  </joint>
  <link name="tool">
    <collision>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.04"/></geometry>
    </collision>
  </link>
</robot>
