"""Accuracy against cost, with the frontier: as SVG for a page, and as text for a terminal."""

import html
from string import ascii_letters

from gallery.contest import prices
from gallery.contest.standings import Standing, Standings

_LETTERS = ascii_letters.swapcase()
_AXES = {"money": "US dollars a task", "tokens": "tokens a task", "seconds": "seconds a task"}
WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM = 380, 260, 46, 14, 356, 216


def letter(standings: Standings, entry: Standing) -> str:
    """What stands for a contestant in the table and the plots."""
    place = standings.entries.index(entry)
    return _LETTERS[place] if place < len(_LETTERS) else str(place + 1)


def _tick(standings: Standings, value: float) -> str:
    if standings.measure == "money":
        return prices.dollars(value)
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _dearest(standings: Standings) -> float:
    return max(map(standings.cost, standings.entries)) or 1


def as_text(standings: Standings, columns: int = 50) -> str:
    if not standings.measure or len(standings.entries) < 2:
        return ""
    dearest, grid = _dearest(standings), [[" "] * (columns + 9) for _ in range(11)]

    def cell(entry: Standing) -> tuple[int, int]:
        return 10 - round(10 * entry.accuracy), round(columns * standings.cost(entry) / dearest)

    steps = [cell(each) for each in standings.frontier]
    for (row, start), (_, end) in zip(steps, [*steps[1:], (0, columns + 1)], strict=True):
        grid[row][start:end] = "." * (end - start)
    for entry in standings.entries:
        row, column = cell(entry)
        while column < len(grid[row]) - 1 and grid[row][column] not in " .":
            column += 1
        grid[row][column] = letter(standings, entry)
    marks = {0: "100%", 5: "50%", 10: "0%"}
    lines = [f"{marks.get(n, ''):>4} |{''.join(row)}".rstrip() for n, row in enumerate(grid)]
    scale = f"{_tick(standings, dearest)} {_AXES[standings.measure]}"
    axis = [f"     +{'-' * (columns + 1)}", f"      0{scale:>{columns}}"]
    return "\n".join(["Accuracy against cost. The dots are the frontier.", *lines, *axis])


def as_svg(standings: Standings) -> str:
    if not standings.measure or len(standings.entries) < 2:
        return ""
    dearest = _dearest(standings)

    def x(cost: float) -> str:
        return f"{LEFT + 12 + (RIGHT - LEFT - 24) * cost / dearest:.1f}"

    def y(accuracy: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * accuracy:.1f}"

    parts = []
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{LEFT} {y(share)}H{RIGHT}" stroke="currentColor" opacity=".15"/>')
        parts.append(_text(f"{LEFT - 6}", y(share), f"{share:.0%}", "end"))
    for share in (0, 0.5, 1):
        parts.append(_text(x(share * dearest), f"{BOTTOM + 16}", _tick(standings, share * dearest)))
    parts.append(_text(f"{(LEFT + RIGHT) / 2}", f"{BOTTOM + 34}", _AXES[standings.measure]))
    first, *rest = frontier = standings.frontier
    steps = "".join(f"H{x(standings.cost(each))}V{y(each.accuracy)}" for each in rest)
    path = f"M{x(standings.cost(first))} {y(first.accuracy)}{steps}H{RIGHT}"
    parts.append(f'<path d="{path}" fill="none" stroke="#2a78c8" stroke-dasharray="4 3"/>')
    dots = []
    for entry in reversed(standings.entries):
        at, (low, high) = x(standings.cost(entry)), entry.interval
        colour = "#1f66b0" if entry in frontier else "#6b7280"
        parts.append(f'<path d="M{at} {y(low)}V{y(high)}" stroke="{colour}" stroke-width="1.5"/>')
        dots.append(
            f'<g><title>{html.escape(entry.label)}</title><circle cx="{at}" cy="{y(entry.accuracy)}" r="9" '
            f'fill="{colour}"/>{_text(at, y(entry.accuracy), letter(standings, entry), fill="#fff")}</g>'
        )
    leaders = ", ".join(each.label for each in frontier)
    about = f"Accuracy against {_AXES[standings.measure]}. On the frontier: {leaders}."
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="{html.escape(about)}" font-family="sans-serif" font-size="12" '
        f'style="width:100%;max-width:520px">{"".join(parts + dots)}</svg>'
    )


def _text(x: str, y: str, text: str, anchor: str = "middle", fill: str = "currentColor") -> str:
    return f'<text x="{x}" y="{y}" dy=".35em" text-anchor="{anchor}" fill="{fill}">{text}</text>'
