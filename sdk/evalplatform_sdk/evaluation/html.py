"""A report as a notebook shows it. Every text in it is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from evalplatform_sdk.lib.text import one_line
from evalplatform_sdk.stats.check_report import Listing
from evalplatform_sdk.stats.markdown import ROWS_SHOWN

LEFT = 'style="text-align: left; vertical-align: top; padding: 0.25em 0.75em"'


def page(
    headline: str, sentences: Iterable[str], listings: Iterable[Listing], traceback: str = ""
) -> str:
    parts = [f"<p><strong>{escape(headline)}</strong></p>"]
    parts += [f"<p>{escape(sentence)}</p>" for sentence in sentences]
    parts += [_table(listing) for listing in listings if listing.rows]
    if traceback:
        parts.append(f"<p>The first error in full:</p><pre>{escape(traceback)}</pre>")
    # Without these classes, Jupyter takes the text between two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(listing: Listing) -> str:
    title, *headings = listing.headings
    rows = [_row("th", ["", *headings]), *(_row("td", row) for row in listing.rows[:ROWS_SHOWN])]
    left = len(listing.rows) - ROWS_SHOWN
    return (
        f"<details{'' if listing.minor else ' open'}>"
        f"<summary>{escape(title)} ({len(listing.rows):,})</summary>"
        f"<table>{''.join(rows)}</table>{f'<p>And {left:,} more.</p>' if left > 0 else ''}"
        "</details>"
    )


def _row(tag: str, cells: Sequence[str]) -> str:
    shown = (f"<{tag} {LEFT}>{escape(one_line(cell, 400))}</{tag}>" for cell in cells)
    return f"<tr>{''.join(shown)}</tr>"
