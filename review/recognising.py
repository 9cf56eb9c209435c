"""Telling a review by its first bytes, which every command does without loading the code that reads one."""

from pathlib import Path

MANIFEST = "review.json"

_MEMBER_NAME_OFFSET = 30  # where a zip's first header has that member's name


def is_review(head: bytes) -> bool:
    """Whether a file that begins with these bytes is a review."""
    return head.startswith(b"PK\x03\x04") and head[_MEMBER_NAME_OFFSET:].startswith(MANIFEST.encode())


def is_review_at(path: str | Path) -> bool:
    try:
        if not Path(path).is_file():
            return False
        with open(path, "rb") as opened:
            return is_review(opened.read(64))
    except (OSError, ValueError):
        return False  # the front door names the cause
