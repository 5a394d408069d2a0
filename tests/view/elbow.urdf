<robot name="elbow">
  <link name="ground"/>
  <link name="base">
    <collision>
      <origin xyz="0 0 0.2" rpy="0.3 0.2 0"/>
      <geometry><cylinder radius="0.15" length="0.3"/></geometry>
    </collision>
  </link>
  <link name="upper"/>
  <link name="lower">
    <inertial>
      <origin xyz="0.3 0 0"/>
      <mass value="1"/>
      <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="mount" type="fixed">
    <parent link="ground"/><child link="base"/><origin xyz="-2.3 -0.5 0"/>
  </joint>
  <joint name="theta" type="continuous">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 0.5"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="x" type="continuous">
    <parent link="upper"/><child link="lower"/><origin xyz="0.4 0 0.3"/><axis xyz="0 1 0"/>
  </joint>
</robot>
