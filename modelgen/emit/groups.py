"""Numbers joined into groups, by union-find."""

from __future__ import annotations


class Groups:
    """Each number is alone in its group until it is joined to another."""

    def __init__(self) -> None:
        self._above: dict[int, int] = {}

    def leader(self, member: int) -> int:
        above = self._above
        while above.setdefault(member, member) != member:
            above[member] = above[above[member]]
            member = above[member]
        return member

    def join(self, a: int, b: int) -> None:
        """The leader of `b` leads both groups."""
        self._above[self.leader(a)] = self.leader(b)
