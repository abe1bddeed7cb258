"""Draw the landing's rules into docs/landing.md: python -m tools.diagram."""

import re
from collections import defaultdict
from pathlib import Path

from alight.landing.rules import RULES
from alight.landing.state import FLYING, Phase

PAGE = Path(__file__).parents[1] / "docs" / "landing.md"
BLOCK = re.compile(r"```mermaid\n.*?```", re.DOTALL)
GROUP = "alight_flies"


def _sources(phases: tuple[Phase, ...]) -> list[str]:
    if set(FLYING) <= set(phases):
        return [GROUP, *(phase.value for phase in phases if phase not in FLYING)]
    return [phase.value for phase in phases]


def diagram() -> str:
    """Each edge is labelled with the names of the conditions that take it."""
    edges: dict[tuple[str, str], list[str]] = defaultdict(list)
    for rule in RULES:
        for source in _sources(rule.sources):
            edges[source, rule.target.value].append(rule.condition.__name__.replace("_", " "))
    lines = [
        "```mermaid",
        "stateDiagram-v2",
        f'    state "alight flies" as {GROUP} {{',
        *(f"        {phase.value}" for phase in FLYING),
        "    }",
        f"    [*] --> {Phase.SEARCH.value}: trigger",
        *(f"    {source} --> {target}: {', or '.join(labels)}" for (source, target), labels in edges.items()),
        "```",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(BLOCK.sub(diagram(), PAGE.read_text(), count=1))
