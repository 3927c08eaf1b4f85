"""HTML building blocks. Every string that is not already `Html` is escaped on its way in."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any


class Html(str):
    """Markup made here, as opposed to text."""


def tag(name: str, *content: Any, **attributes: Any) -> Html:
    """`class_` and `stroke_width` stand for the attributes class and stroke-width."""
    given = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(shown(value, 5))}"'
        for key, value in attributes.items()
    )
    inside = "".join(c if isinstance(c, Html) else html.escape(shown(c)) for c in content)
    return Html(f"<{name}{given}>{inside}</{name}>")


def shown(value: Any, digits: int = 3) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e6 else f"{value:.{digits}g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    return str(value)


def section(title: str, explanation: str, *content: Any) -> Html:
    lead = [tag("p", explanation, class_="explanation")] if explanation else []
    return tag("section", tag("h2", title), *lead, *content)


def folded(summary: str, *content: Any) -> Html:
    return tag("details", tag("summary", summary), *content)


def grid(charts: Iterable[Html]) -> Html:
    return tag("div", *charts, class_="grid")


def bullets(items: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", item) for item in items))


def definitions(facts: Mapping[str, Any]) -> Html:
    return tag("dl", *(tag("div", tag("dt", k), tag("dd", v)) for k, v in facts.items()))


def table(rows: Sequence[Mapping[str, Any]]) -> Html:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    numeric = {key for row in rows for key, value in row.items() if isinstance(value, int | float)}

    def line(cell: str, values: Mapping[str, Any]) -> Html:
        kinds = {key: "number" if key in numeric else "text" for key in columns}
        return tag("tr", *(tag(cell, values.get(key), class_=kinds[key]) for key in columns))

    head = line("th", {key: key.replace("_", " ") for key in columns})
    return tag("div", tag("table", head, *(line("td", row) for row in rows)), class_="scroll")


def write_page(path: Path | str, title: str, *content: Any) -> None:
    style = Path(__file__).with_name("style.css").read_text("utf-8")
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        '<link rel="icon" href="data:,">'
    )
    page = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(style))),
        tag("body", tag("h1", title), *content),
        lang="en",
    )
    Path(path).write_text(f"<!doctype html>\n{page}\n", "utf-8")
