"""The one table of pairs of shapes. A row writes the pair's contact points into a pattern."""

from __future__ import annotations

from collections.abc import Callable

from modelgen.collision import boxes, polygons, spheres, walls
from modelgen.collision.colliders import Collider, Kind, Rank
from modelgen.collision.patterns import Pattern

_BODIES = Rank.PARTICLE, Rank.DISC, Rank.POLYGON, Rank.SPHERE, Rank.BOX
_PAIRS: dict[tuple[Rank, Rank], Callable[[Pattern, Collider, Collider], None]] = {
    (Rank.PARTICLE, Rank.DISC): spheres.disc_on_disc,
    (Rank.PARTICLE, Rank.POLYGON): polygons.point_on_polygon,
    (Rank.PARTICLE, Rank.SPHERE): spheres.sphere_on_sphere,
    (Rank.PARTICLE, Rank.BOX): boxes.point_on_box,
    (Rank.DISC, Rank.DISC): spheres.disc_on_disc,
    (Rank.DISC, Rank.POLYGON): polygons.disc_on_polygon,
    (Rank.POLYGON, Rank.POLYGON): polygons.polygon_on_polygon,
    (Rank.SPHERE, Rank.SPHERE): spheres.sphere_on_sphere,
    (Rank.SPHERE, Rank.BOX): spheres.sphere_on_box,
    (Rank.BOX, Rank.BOX): boxes.box_on_box,
    **{(rank, Rank.WALLS): walls.on_walls for rank in _BODIES if rank != Rank.BOX},
    (Rank.BOX, Rank.CORNER): walls.corner_on_wall,
    **{(rank, Rank.RIM): walls.on_rim for rank in _BODIES},
}
_shared: dict[tuple[Kind, Kind], Pattern] = {}


def own_pattern(a: Collider, b: Collider) -> Pattern:
    """In the pair's own expressions, so that the zeros in a wall's normal cost nothing."""
    pattern = Pattern(
        f"{a.kind.name}{a.kind.sizes}_{b.kind.name}{b.kind.sizes}", [*a.arguments(), *b.arguments()]
    )
    _PAIRS[a.kind.rank, b.kind.rank](pattern, a, b)
    return pattern


def shared_pattern(a: Collider, b: Collider) -> Pattern:
    """In placeholders, and written once for all pairs of these kinds."""
    if (a.kind, b.kind) not in _shared:
        _shared[a.kind, b.kind] = own_pattern(a.placeholders("a"), b.placeholders("b"))
    return _shared[a.kind, b.kind]
