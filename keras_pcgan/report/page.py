"""Writing a self-contained HTML page of panels. Every string is escaped, and shown as text."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jinja2
import numpy as np
from PIL import Image

REPORT = "report.html"


@dataclass(frozen=True)
class Picture:
    content: bytes
    caption: str
    media_type: str = "image/png"
    aspect: float | None = None  # Given this height over width, pixels are enlarged without blur.

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Gallery:
    """Pictures in rows of `columns`, or of fewer on a narrow screen."""

    pictures: Sequence[Picture]
    columns: int
    title: str = ""


@dataclass(frozen=True)
class ReportTable:
    """A table of text. Each row starts with its label."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    label: str
    colour: str
    mark: Literal["swatch", "line", "dashes", "band"] = "swatch"


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "unsure", "bad"]
    headline: str
    reason: str
    figures: dict[str, Any] = field(default_factory=dict)  # These numbers go into summary.json.


@dataclass(frozen=True)
class Panel:
    title: str
    text: str
    verdict: Verdict | None = None  # Its headline is repeated at the top of the page.
    legend: Sequence[Key] = ()
    galleries: Sequence[Gallery] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    small_print: Sequence[str] = ()
    tables: Sequence[ReportTable] = ()


def encode_png(rgb: np.ndarray) -> bytes:
    """Encodes uint8 [H, W, 3]."""
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "png", compress_level=3)
    return buffer.getvalue()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None) -> str:
    """Formats a number with four significant digits, or as a dash if it is missing."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def as_text(table: ReportTable) -> list[str]:
    """Returns the header and the rows as lines with aligned columns, for a terminal."""
    lines = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths, strict=True)) for line in lines]


def write_page(
    path: Path, title: str, facts: Mapping[str, str], notes: Sequence[str], panels: Sequence[Panel]
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("keras_pcgan.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html")
    html = page.render(title=title, facts=facts, notes=notes, panels=panels)
    path.write_text(html, encoding="utf-8", errors="replace")  # A file name may be bad Unicode.
