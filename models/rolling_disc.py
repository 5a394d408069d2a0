"""A thin disc rolls on a level table without slipping. It stays upright above speed √(g r / 3).

(x, y) is where it touches the table. The scene is seen from above.
"""

import sympy as sp

import modelgen as mg

x, y, heading, lean, spin = mg.coordinates("x y heading lean spin")
m, r, g, speed = sp.symbols("m r g speed")

touch = mg.Frame("table").child("touch", x=x, y=y, angle=heading)
plane = touch.child("plane", angle=sp.pi / 2 + lean, axis="x")  # its y points at the hub
hub = plane.child("hub", y=r, angle=-spin)
J = m * r**2 / 4
disc = mg.Body(hub, mass=m, inertia=(J, J, 2 * J), shape=mg.Circle(r))
rim_speed = r * spin.diff(mg.t)

model = mg.Lagrangian(
    mg.lagrangian_of([disc], gravity=(0, 0, -g)),
    q=[x, y, heading, lean, spin],
    constraints=[
        x.diff(mg.t) - rim_speed * sp.cos(heading),
        y.diff(mg.t) - rim_speed * sp.sin(heading),
    ],
    params={m: 1, r: 0.3, g: 9.81, speed: 1.5},
    initial={lean: 0.2, "lean_dot": 0, "heading_dot": 0, "spin_dot": speed / r},
    events=[mg.Event(sp.cos(lean) - 0.05, terminal=True, name="fall")],
    scene=[disc, mg.Trace(touch)],
    name="rolling_disc",
)
