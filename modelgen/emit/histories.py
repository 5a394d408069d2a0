"""Where the operands of a series' sums keep their earlier orders.

As a rule each sum has a place for its left operand and one for its right, so that one SIMD loop
serves them all. But a large model's sums outgrow the CPU's cache, and many share their operands.
Sums that do form a cluster, as those of one pair of bodies do. Like clusters lie side by side, with
one array for each of their operands.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from modelgen.emit.groups import Groups
from modelgen.emit.spelling import padded

Pair = tuple[int, int]

_FEWEST_SHARING, _FEWEST_ALIKE = 256, 16  # sums in all; clusters of one shape


@dataclass
class Histories:
    """Places count from the start of an order's row, or of the array of sums."""

    width: int = 0
    sums: int = 0
    operands: list[tuple[int, list[int]]] = field(default_factory=list)  # a first place, and nodes
    # The left operands' place, the right ones', the sums', their count, and how many are full.
    loops: list[tuple[int, int, int, int, int]] = field(default_factory=list)
    places: dict[int, int] = field(default_factory=dict)  # of the sums, by number

    def add_operands(self, nodes: list[int]) -> int:
        self.operands.append((self.width, nodes))
        self.width += padded(len(nodes))
        return self.operands[-1][0]

    def add_loop(self, left: int, right: int, numbers: list[int], full: int) -> None:
        self.loops.append((left, right, self.sums, len(numbers), full))
        self.places |= {number: self.sums + i for i, number in enumerate(numbers)}
        self.sums += padded(len(numbers))


def lay_out(full: dict[int, Pair], short: dict[int, Pair]) -> Histories:
    """Both give sums' operands by number. A short one's left operand is a polynomial in time."""
    histories, rest = Histories(), dict(full)
    for shape, clusters in _like_clusters(full).items():
        if len(clusters) < _FEWEST_ALIKE or max(map(max, shape)) + 1 == 2 * len(shape):
            continue
        numbers, nodes = zip(*clusters, strict=True)
        places = [histories.add_operands(list(alike)) for alike in zip(*nodes, strict=True)]
        for (left, right), alike in zip(shape, zip(*numbers, strict=True), strict=True):
            histories.add_loop(places[left], places[right], list(alike), len(alike))
            for number in alike:
                del rest[number]
    if pairs := rest | short:
        left, right = (histories.add_operands(list(x)) for x in zip(*pairs.values(), strict=True))
        histories.add_loop(left, right, list(pairs), len(rest))
    return histories


def _like_clusters(
    sums: dict[int, Pair],
) -> dict[tuple[Pair, ...], list[tuple[list[int], list[int]]]]:
    """Each cluster's sums and operands, by its shape: which of those operands each sum takes."""
    if len(sums) < _FEWEST_SHARING:
        return {}
    groups = Groups()
    for left, right in sums.values():
        groups.join(left, right)
    clusters, by_shape = defaultdict(list), defaultdict(list)
    for number, (left, _) in sums.items():
        clusters[groups.leader(left)].append(number)
    for numbers in clusters.values():
        nodes = list(dict.fromkeys(node for number in numbers for node in sums[number]))
        role = {node: index for index, node in enumerate(nodes)}
        shape = tuple((role[sums[number][0]], role[sums[number][1]]) for number in numbers)
        by_shape[shape].append((numbers, nodes))
    return dict(by_shape)
