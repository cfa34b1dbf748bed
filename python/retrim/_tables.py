"""HTML for notebooks. Every value is escaped."""

from collections.abc import Iterable


def _text(value: object) -> str:
    from html import escape  # Its table of entities would slow every import.

    return "" if value is None else escape(str(value))


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    body = "".join(_row("td", row) for row in rows)
    return f"<table><thead>{_row('th', header)}</thead><tbody>{body}</tbody></table>"


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"
