"""A trebuchet with a hinged counterweight. Its sling drags the stone along a trough, and lets go.

The sling is a string, so a contact: it pulls, and could go slack. It slips off its hook when it
comes within the angle `hook` of the arm's line. The run ends where the stone lands.
"""

from sympy import Piecewise, atan2, cos, sin, sqrt, symbols

import modelgen as mg

theta, phi, x, y = mg.coordinates("theta phi x y")  # the arm from the x axis; the hanger from down
M, m, m_arm, g, h = symbols("M m m_arm g h")
l_long, l_short, l_hanger, l_sling = symbols("l_long l_short l_hanger l_sling")
cocked, hook, held = symbols("cocked hook held")

world = mg.Frame("world")
arm = world.child("arm", y=h, angle=theta)
tip, butt = arm.child("tip", x=-l_long), arm.child("butt", x=l_short)
hanger = world.child("hanger", *butt.point(0, 0), angle=phi)

length = l_long + l_short
beam = mg.Body(arm, m_arm, m_arm * length**2 / 12, com=((l_short - l_long) / 2, 0))
weight = mg.Body(
    hanger.child("weight", y=-l_hanger), M, "uniform", shape=mg.Rectangle(0.4, 0.4), label=M
)
stone = mg.Particle((x, y), m, color="crimson", label=m)

along, across, _ = world.point(x, y, to=tip)
lag = atan2(-across, -along)  # of the sling behind the arm's line
pouch = [Piecewise((at, held > 0), (tip.point(0, 0)[i], True)) for i, at in enumerate((x, y))]
tip_height = h - l_long * sin(cocked)

model = mg.Lagrangian(
    mg.lagrangian_of([beam, weight, stone], gravity=(0, -g)),
    q=[theta, phi, x, y],
    contacts=[
        mg.Contact(
            l_sling - sqrt(along**2 + across**2), restitution=0, when=held > 0, name="sling"
        ),
        mg.Contact(y, restitution=0, when=held > 0, name="trough"),
    ],
    events=[
        mg.Event(lag - hook, direction=-1, when=held > 0, reset={held: 0}, name="release"),
        mg.Event(y, direction=-1, when=held < 1, terminal=True, name="lands"),
    ],
    params={
        **{M: 40, m: 1, m_arm: 4, g: 9.81, h: 1.5},
        **{l_long: 1.8, l_short: 0.5, l_hanger: 0.5, l_sling: 1.5},
        **{cocked: 0.85, hook: 0.4, held: 1},
    },
    initial={theta: cocked, x: sqrt(l_sling**2 - tip_height**2) - l_long * cos(cocked)},
    outputs={"tension": mg.force("sling"), "speed": sqrt(x.diff(mg.t) ** 2 + y.diff(mg.t) ** 2)},
    scene=[
        [mg.Ground(), mg.Body(world, shape=mg.Polygon([(-0.6, 0), (0.6, 0), (0, h)]))],
        [mg.Rod(tip, butt, color="saddlebrown"), mg.Rod(butt, weight), weight],
        [mg.Rod(tip, pouch, color="tan"), stone, mg.Trace(stone)],
    ],
    units={
        **dict.fromkeys([x, y, h, l_long, l_short, l_hanger, l_sling], "m"),
        **dict.fromkeys([theta, phi, cocked, hook], "rad"),
        **dict.fromkeys([M, m, m_arm], "kg"),
        **{g: "m/s**2", "tension": "N", "speed": "m/s", "energy": "J"},
    },
    name="trebuchet",
)
