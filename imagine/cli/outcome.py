"""How `run` and `study` end."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from imagine.terminal import counted, say

if TYPE_CHECKING:
    from imagine.evaluation.runner import Cost


def print_costs(costs: Mapping[str, "Cost"]) -> None:
    from imagine.report.table import Table

    fields = {
        "questions": "questions",
        "requests": "requests",
        "images": "images sent",
        "views": "views",
        "paid_images": "paid images",
        "answered": "already answered",
    }
    rows = [[name, *(str(getattr(cost, field)) for field in fields)] for name, cost in costs.items()]
    if len(rows) > 1:
        rows.append(
            [
                "all",
                "",
                *(str(sum(getattr(cost, field) for cost in costs.values())) for field in list(fields)[1:]),
            ]
        )
    notes = ["Nothing was asked. Each view adds one to three images to its request; views in the cache cost nothing."]
    Table("Dry run", ["", *fields.values()], rows, notes).print()


def exit_status(metrics: Mapping[str, Any]) -> int:
    failed = sum(figures["failed"] for figures in metrics["strategies"].values())
    if failed:
        say(f"{counted(failed, 'answer')} failed, and scored 0. Repeat the command to ask those alone again.")
    return int(failed > 0)
