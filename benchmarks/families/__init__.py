"""The families of random runs that the soak tries, by name."""

from benchmarks.families.boxes import DroppedBoxes, StackedBoxes, ThrownBoxes, UnequalBoxes
from benchmarks.families.chains import Chain, JointedChain
from benchmarks.families.discs import DroppedDiscs, PackedDiscs
from benchmarks.families.family import Family
from benchmarks.families.flush import FlushSquares
from benchmarks.families.masses import UnequalMasses
from benchmarks.families.polygons import Dominoes, MixedShapes
from benchmarks.families.seams import Seams
from benchmarks.families.solids import ShakenBall, ThrownBox
from benchmarks.families.stepped import Stepped

FAMILIES: dict[str, Family] = {
    **{f"dropped-{count}": DroppedDiscs(count) for count in (3, 5, 10)},
    **{f"packed-{count}": PackedDiscs(count) for count in (3, 5, 10)},
    **{f"chain-{count}": Chain(count) for count in (4, 8)},
    "jointed-5": JointedChain(5),
    "shapes": MixedShapes(),
    "dominoes": Dominoes(),
    "dice": ThrownBox(),
    "boxes": ThrownBoxes(),
    "boxes-dropped": DroppedBoxes(),
    "boxes-lattice": StackedBoxes(),
    "shaken": ShakenBall(),
    "flush": FlushSquares(tiled=False),
    "flush-tiles": FlushSquares(tiled=True),
    "seams": Seams("square"),
    "seams-slanted": Seams("slanted"),
    "masses-discs": UnequalMasses("disc", "disc", "disc", "disc"),
    "masses-boxes": UnequalMasses("box", "box", "disc"),
    "masses-solids": UnequalBoxes(),
}
FAMILIES |= {
    f"{name}-stepped": Stepped(FAMILIES[name])
    for name in FAMILIES
    if name.startswith(("masses", "boxes")) or name in ("packed-10", "shapes")
}
