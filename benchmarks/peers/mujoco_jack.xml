<!-- The jack in the box, in the x-y plane. The jack touches with a small ball at each corner, and
     the walls stand back by a ball's radius, so that the gaps are those of the square. -->
<mujoco model="jack_box">
  <option timestep="1e-3" gravity="0 -9.81 0" cone="elliptic"/>
  <default>
    <!-- Contacts are springs. A damping ratio of 0.215 gives a restitution of 0.5, and a time
         constant of 0.01 spreads a bounce over about seven steps. -->
    <geom friction="0.3" solref="0.01 0.215"/>
    <default class="wall"><geom type="box" contype="1" conaffinity="0"/></default>
    <default class="corner"><geom size="0.001" contype="0" conaffinity="1"/></default>
  </default>
  <worldbody>
    <body name="box" childclass="wall">
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 1 0" name="y_b"/>
      <joint type="hinge" axis="0 0 1" name="theta_b"/>
      <inertial pos="0 0 0" mass="20" diaginertia="400 400 666.666666666667"/>
      <geom pos="6.001 0 0" size="1 7 1"/>
      <geom pos="-6.001 0 0" size="1 7 1"/>
      <geom pos="0 6.001 0" size="7 1 1"/>
      <geom pos="0 -6.001 0" size="7 1 1"/>
    </body>
    <body name="jack" childclass="corner">
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 1 0"/>
      <joint type="hinge" axis="0 0 1"/>
      <inertial pos="0 0 0" mass="1" diaginertia="0.1 0.1 0.166666666666667"/>
      <geom pos="0.5 0.5 0"/>
      <geom pos="0.5 -0.5 0"/>
      <geom pos="-0.5 0.5 0"/>
      <geom pos="-0.5 -0.5 0"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="y_b"/>
    <motor joint="theta_b"/>
  </actuator>
</mujoco>
