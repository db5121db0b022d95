"""Numbers and users' names as they are shown."""


def number(value: float) -> str:
    """Show a count in full, and a weighted one to eight digits."""
    return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.8g}"


def printable(text: str) -> str:
    """Spell out control characters, so that a column's name cannot command the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
