"""Writes the best settings as a LaTeX table that needs no package."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from rlrun.results.answer import standings
from rlrun.results.dataset import Dataset
from rlrun.results.labels import SUPERSCRIPTS, describe, direction, method_name, score_name, task_name
from rlrun.results.rounding import plus_minus
from rlrun.results.statistics import mean_of
from rlrun.results.swept import method_parameters, tuned_keys
from rlrun.results.winners import Standing

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon varphi chi "
    "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
# The characters that mean something to LaTeX, or that it cannot read, with what prints them.
_SYMBOLS = (
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {letter: rf"$\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)}
    | {"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\^{}", "`": r"\`{}", '"': "''", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "·": r"$\cdot$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "∞": r"$\infty$", "→": r"$\to$", "…": r"\dots{}", "\xa0": "~"}
    | {"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"}
)
# Unicode's combining marks, with the command for each.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_RAISED = {raised: digit for digit, raised in SUPERSCRIPTS.items()}
_TOKEN = f"[{''.join(_RAISED)}]+|-+|."  # an exponent, a run of hyphens, or any one character

# LaTeX clears \@nodocument at \begin{document}, so the file is a document only when it is not input into one.
_OPENING = r"""%% Compile this file as it is, or \input it into a table environment. It needs no package there.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\rlrunend{}\else
  \documentclass{article}\usepackage[paperwidth=%.1fin,paperheight=%.1fin,margin=0.5in]{geometry}
  \pagestyle{empty}\begin{document}\noindent\def\rlrunend{\end{document}}\fi
"""


class _Cells(NamedTuple):
    """One method's row of the table, as plain text."""

    method: str
    setting: str
    score: str
    runs: str
    is_best: bool


class _Block(NamedTuple):
    """The part of the table that is about one task."""

    heading: str
    rows: list[_Cells]


def escaped(text: str, math: bool = False) -> str:
    """Return what makes pdfLaTeX print this text. With `math`, what stands between dollar signs is left to LaTeX."""
    if math:
        parts = re.split(r"(\$[^$]+\$)", text)  # text and formulas, in turn
        return "".join(part if index % 2 else escaped(part) for index, part in enumerate(parts))
    tokens = re.findall(_TOKEN, unicodedata.normalize("NFC", text), re.DOTALL)
    return "".join(_escaped_token(token) for token in tokens)


def _escaped_token(token: str) -> str:
    if token in _SYMBOLS:
        return _SYMBOLS[token]
    if token[0] in _RAISED:
        exponent = "".join(_RAISED[raised] for raised in token)
        return "$^{" + exponent + "}$"
    if token[0] == "-":
        return "{}".join(token)  # two in a row would become a dash
    if token.isspace():
        return " "
    if token.isascii() and token.isprintable():
        return token
    letter, *marks = list(unicodedata.normalize("NFD", token))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return _command(_ACCENTS[marks[0]], letter)
    return f"{{[}}U+{ord(token):04X}]"  # LaTeX's own fonts lack it


def _command(name: str, argument: str) -> str:
    return "\\" + name + "{" + argument + "}"


def best_latex(data: Dataset, math: bool = False) -> str:
    """Return the text of best.tex. Each task has a block, with its methods in the command's order."""
    blocks = [_block(data, ranking) for ranking in standings(data)]
    lines = [r"\hline", r"Method & Setting & Score & Runs \\"]
    for block in blocks:
        lines += _across_the_table(_command("textit", escaped(block.heading, math)))
        lines += [_line(cells, math) for cells in block.rows]
    if data.unfinished:
        lines += _across_the_table(escaped(data.unfinished))

    # On its own, the file has a page that is just large enough. These are inches.
    characters = max(_width_in_characters(blocks), len(data.unfinished or ""))
    width = 1.5 + 0.1 * characters
    height = 1.5 + 0.17 * len(lines)
    table = "\n".join([r"\begin{tabular}{llrr}", *lines, r"\hline", r"\end{tabular}\rlrunend"])
    return f"{_OPENING % (width, height)}% Scores are means, with half of Student's 95% t interval.\n{table}\n"


def _block(data: Dataset, ranking: list[Standing]) -> _Block:
    leader = ranking[0]
    row, _, metric = leader.winner
    heading = f"{task_name(data, row)}: {score_name(data, metric, data.select, row)}"
    if data.higher_is_better(metric, row) is not None:
        heading += f" ({direction(data, metric, row)} is better)"
    compared = np.array([standing.winner.row for standing in ranking])
    differences = data.differing(compared, method_parameters(data), missing_counts=True)
    has_best = len(ranking) > 1 and bool(np.isfinite(leader.scores.mean()))
    rows = []
    for standing in sorted(ranking, key=lambda one: one.winner.row):
        rows.append(_cells(data, standing, differences, is_best=has_best and standing is leader))
    return _Block(heading, rows)


def _cells(data: Dataset, standing: Standing, differences: list[str], is_best: bool) -> _Cells:
    """The setting has the keys that were tuned, and the `differences` from method to method."""
    row, rivals, _ = standing.winner
    shown = {*tuned_keys(data, rivals), *differences}
    setting = describe(data, row, [key for key in method_parameters(data) if key in shown])
    score = re.sub(r"^-", "−", plus_minus(mean_of(standing.scores)))
    runs = f"{len(standing.scores):,}"
    if standing.is_rerun:
        runs += " fresh"
    return _Cells(method_name(data, row), setting, score, runs, is_best)


def _line(cells: _Cells, math: bool) -> str:
    score = escaped(cells.score)
    if cells.is_best:
        score = _command("textbf", score)
    return rf"{escaped(cells.method, math)} & {escaped(cells.setting)} & {score} & {cells.runs} \\"


def _across_the_table(latex: str) -> list[str]:
    """Return a rule, and a line that spans all columns."""
    return [r"\hline", r"\multicolumn{4}{l}{" + latex + r"} \\"]


def _width_in_characters(blocks: list[_Block]) -> int:
    heading = 0
    method = 0
    setting = 0
    for block in blocks:
        heading = max(heading, len(block.heading))
        for cells in block.rows:
            method = max(method, len(cells.method))
            setting = max(setting, len(cells.setting))
    score_and_runs = 30
    return max(method + setting + score_and_runs, heading)
