"""What each benchmark is given, and what it returns."""

from dataclasses import astuple, dataclass
from pathlib import Path

HEADER = "| Work | Ours | Baseline | Ratio | Target | Quality |\n" + "| --- " * 6 + "|"


@dataclass(frozen=True)
class Options:
    """`folder` is for scratch files. The rest are flags."""

    folder: Path
    snesim: Path | None
    snesim_python: str
    training_image: Path | None
    minutes: float
    volume_run: Path | None
    score_volume: Path | None
    volumes: tuple[Path, ...]


@dataclass(frozen=True)
class Row:
    """One line of a Markdown table."""

    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    quality: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def judged(target: str, is_met: bool) -> str:
    return f"{target}: {'met' if is_met else 'MISSED'}"
