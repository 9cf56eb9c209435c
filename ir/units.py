"""Numbers as people read them."""

import re

from .errors import PassLensError

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d{1,15})?)\s*(?:([KMGT])(i?))?B?\s*", re.IGNORECASE)


def parse_bytes(text: str) -> int:
    """`20GiB` counts in 1024s, and `20GB` and `20G` in 1000s."""
    if not (found := _SIZE.fullmatch(text)):
        raise PassLensError(f"'{text[:40]}' is not a size. Write one like 20GiB, 1.5GB or 4096.")
    power = "KMGT".index(found[2].upper()) + 1 if found[2] else 0
    return round(float(found[1]) * (1024.0 if found[3] else 1000.0) ** power)


def format_bytes(count: float) -> str:
    """4194304 is `4 MiB`, and 6512680 is `6.21 MiB`."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if abs(count) < 1024:
            return f"{_three_digits(count)} {unit}"
        count /= 1024
    return f"{_three_digits(count)} TiB"


def format_us(microseconds: float) -> str:
    """25.71 is `25.7 µs`, and 1830 is `1.83 ms`."""
    for unit in ("µs", "ms"):
        if abs(microseconds) < 1000:
            return f"{_three_digits(microseconds)} {unit}"
        microseconds /= 1000
    return f"{_three_digits(microseconds)} s"


def time_unit(microseconds: float) -> tuple[str, int]:
    """For an axis that reaches this far: the unit, and the microseconds in it."""
    return ("µs", 1) if microseconds < 1e3 else ("ms", 1000) if microseconds < 1e6 else ("s", 1_000_000)


def plural(count: int, noun: str, nouns: str = "") -> str:
    """`1 op`, `1,200 ops`; give `nouns` where adding an s is wrong."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
