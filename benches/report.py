"""Figures beside their targets, as Markdown."""

import math
from collections.abc import Sequence


def number(value: float) -> str:
    """Three significant digits, or more before the point."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def p99_ms(seconds: Sequence[float]) -> float:
    return sorted(seconds)[math.ceil(len(seconds) * 0.99) - 1] * 1000


class Report:
    """Prints each row as soon as it is known."""

    def __init__(self) -> None:
        self.verdicts: list[bool] = []
        self._columns: Sequence[str] = ()

    def at_least(self, work: str, value: float, target: float, unit: str, detail: str = "") -> None:
        self._judge(work, f"{number(value)} {unit}", f"≥ {target:,g}", value >= target, detail)

    def at_most(self, work: str, value: float, target: float, unit: str, detail: str = "") -> None:
        self._judge(work, f"{number(value)} {unit}", f"≤ {target:,g}", value <= target, detail)

    def latency(self, work: str, seconds: Sequence[float], target_ms: float) -> None:
        median, worst = sorted(seconds)[len(seconds) // 2] * 1000, max(seconds) * 1000
        detail = f"median {number(median)} ms, worst {number(worst)} ms of {len(seconds):,}"
        self.at_most(work, p99_ms(seconds), target_ms, "ms at p99", detail)

    def fact(self, work: str, value: float, unit: str, detail: str = "") -> None:
        self._figure(work, f"{number(value)} {unit}", "", "", detail)

    def failure(self, group: str, error: Exception) -> None:
        self._figure(group, "failed", "", "**no**", " ".join(str(error).split()))

    def row(self, columns: Sequence[str], cells: Sequence[str]) -> None:
        if columns != self._columns:
            self._columns = columns
            print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)

    def _judge(self, work: str, figure: str, target: str, holds: bool, detail: str) -> None:
        self.verdicts.append(holds)
        self._figure(work, figure, target, "yes" if holds else "**no**", detail)

    def _figure(self, *cells: str) -> None:
        self.row(("Work", "Measured", "Target", "Holds", "Detail"), cells)
