"""XML of hundreds of megabytes, in pieces, so that it is never copied whole."""

from collections.abc import Iterator


def cut_before_tags(text: str, size: int, start: int = 0, stop: int | None = None) -> Iterator[str]:
    """Each piece but the last has at least `size` characters."""
    stop = len(text) if stop is None else stop
    while start < stop:
        end = cut if (cut := text.find("<", start + size, stop)) > 0 else stop
        yield text[start:end]
        start = end
