"""The outcome of comparing generated code with the reference."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Finding:
    """How one kind of thing compares, over all the cases that were tried."""

    name: str
    cases: str  # what a case is, in the plural
    tolerance: float
    compared: int = 0
    largest: float = 0.0  # relative difference; infinite where the two differ in kind
    worst: str = ""
    skipped: dict[str, int] = field(default_factory=dict)  # by reason

    @property
    def passed(self) -> bool:
        return self.largest <= self.tolerance

    def add(self, difference: float, where: str) -> None:
        self.compared += 1
        if not difference <= self.largest:
            self.largest = difference if difference == difference else float("inf")
            self.worst = where

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1

    def line(self) -> str:
        skips = [f"{count} skipped: {reason}" for reason, count in self.skipped.items()]
        if not self.compared:
            return f"{self.name:12} skipped  {'; '.join(skips)}".rstrip()
        notes = [f"{self.largest:7.1e} over {self.compared} {self.cases}", *skips]
        if not self.passed:
            notes.append(f"worst: {self.worst}")
        return f"{self.name:12} {'ok' if self.passed else 'FAILED':8} {'; '.join(notes)}"


@dataclass(frozen=True)
class Comparison:
    """All findings. What was skipped neither passes nor fails, but something must be compared."""

    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return all(x.passed for x in self.findings) and any(x.compared for x in self.findings)

    @property
    def largest(self) -> float:
        return max(finding.largest for finding in self.findings)

    def lines(self) -> list[str]:
        if not any(finding.compared for finding in self.findings):
            verdict = "Nothing could be compared. Check that the model is defined near its start."
        else:
            agrees = "agrees" if self.passed else "DISAGREES"
            verdict = (
                f"The generated code {agrees} with the reference: the largest difference is "
                f"{self.largest:.1e}."
            )
        return [*(finding.line() for finding in self.findings), verdict]
