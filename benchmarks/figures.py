"""What a measurement reports."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    most: float | None = None  # the target, which is set for the large home
    detail: str = ""

    @property
    def is_missed(self) -> bool:
        return self.most is not None and self.value > self.most

    def __str__(self) -> str:
        target = "" if self.most is None else f"at most {self.most:.3g}, {'MISSED' if self.is_missed else 'met'}"
        value = f"{self.value:.3g}" if self.value < 1_000 else f"{self.value:.0f}"
        return f"{self.name:44}{value:>8} {self.unit:12}{target:24}{self.detail}".rstrip()
