"""Comparing finished runs, and the questions on which they disagree."""

from dataclasses import dataclass
from pathlib import Path

from imagine.errors import ImagineError, unknown_name
from imagine.evaluation.comparisons import change_of
from imagine.evaluation.folder import RunFolder
from imagine.evaluation.metrics import Figures
from imagine.evaluation.results import arms_of, summarise
from imagine.evaluation.scoring import Line
from imagine.report.summary import SYNTHETIC, tuning_flags
from imagine.report.table import Table


@dataclass(frozen=True)
class Contrast:
    arms: dict[str, list[Line]]
    """On the questions that all of them answered."""
    metrics: Figures
    notes: list[str]


def contrast(folders: list[Path], baseline: str | None) -> Contrast:
    arms: dict[str, dict[str, Line]] = {}
    folders, notes = list(dict.fromkeys(folders)), []
    for folder in map(RunFolder, folders):
        record, name = folder.existing_record(), folder.path.resolve().name
        prefix = name if [other.resolve().name for other in folders].count(name) == 1 else str(folder.path)
        notes += [SYNTHETIC] * (record["dataset"]["synthetic"] and SYNTHETIC not in notes)
        for strategy, lines in arms_of(folder, record).items():
            arms[f"{prefix}:{strategy}" if len(folders) > 1 else strategy] = {line["id"]: line for line in lines}
    first = next(iter(arms.values()))
    ids = [question for question in first if all(question in lines for lines in arms.values())]
    if not ids:
        raise ImagineError("These runs have no question in common. Compare runs on the same data.")
    for question in ids:
        if (
            len({str(lines[question]["gold"]) for lines in arms.values()}) > 1
            or len({lines[question].get("inputs") for lines in arms.values()} - {None}) > 1
        ):
            raise ImagineError(
                f"These runs mean different things by the question {question}. Compare runs on the same data."
            )
    if left_out := len({question for lines in arms.values() for question in lines}) - len(ids):
        notes.append(f"Compared on the {len(ids):,} questions that all have; {left_out:,} others are left out.")
    if baseline is not None and baseline not in arms:
        raise unknown_name("baseline", baseline, arms)
    shared = {name: [lines[question] for question in ids] for name, lines in arms.items()}
    return Contrast(shared, summarise(shared, baseline or next(iter(shared)), seed=0), tuning_flags(shared) + notes)


def disagreements(arms: dict[str, list[Line]]) -> Table:
    """Choices that differ; boxes and points of which one is right and another wrong."""

    def shown(line: Line) -> str:
        return str(line["prediction"] or line["status"]) if line["kind"] == "choice" else f"{line['score']:.2f}"

    def differ(lines: tuple[Line, ...]) -> bool:
        return (
            len(set(map(shown, lines))) > 1
            if lines[0]["kind"] == "choice"
            else any(change_of(line, lines[0]) for line in lines)
        )

    rows = [
        [
            lines[0]["id"],
            lines[0]["gold"] if lines[0]["kind"] == "choice" else lines[0]["kind"],
            *map(shown, lines),
            lines[0]["question"],
        ]
        for lines in zip(*arms.values(), strict=True)
        if differ(lines)
    ]
    return Table(f"The {len(rows):,} questions on which they disagree", ["id", "gold", *arms, "question"], rows)
