"""The best settings as a LaTeX table that needs no package."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from rlrun.results.answer import Standing, standings
from rlrun.results.dataset import Dataset
from rlrun.results.labels import SUPERSCRIPTS, describe, direction, method_name, score_name, task_name
from rlrun.results.rounding import plus_minus
from rlrun.results.statistics import mean_of
from rlrun.results.winners import Winner, method_parameters, tuned_keys

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon varphi chi "
    "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SYMBOLS = (
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {letter: rf"$\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)}
    | {"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\^{}", "`": r"\`{}", '"': "''", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "·": r"$\cdot$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "∞": r"$\infty$", "→": r"$\to$", "…": r"\dots{}", "\xa0": "~"}
    | {"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"}
)
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_RAISED = {raised: digit for digit, raised in SUPERSCRIPTS.items()}

# LaTeX clears \@nodocument at \begin{document}, so the file is a document only when it is not input into one.
_OPENING = r"""%% Compile this file as it is, or \input it into a table environment. It needs no package there.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\rlrunend{}\else
  \documentclass{article}\usepackage[paperwidth=%.1fin,paperheight=%.1fin,margin=0.5in]{geometry}
  \pagestyle{empty}\begin{document}\noindent\def\rlrunend{\end{document}}\fi
"""


def escaped(text: str, math: bool = False) -> str:
    """Text that pdfLaTeX prints as it is. With `math`, what stands between dollar signs is left to LaTeX."""
    if math:
        parts = re.split(r"(\$[^$]+\$)", text)
        return "".join(part if index % 2 else escaped(part) for index, part in enumerate(parts))
    tokens = re.findall(f"[{''.join(_RAISED)}]+|-+|.", unicodedata.normalize("NFC", text), re.DOTALL)
    return "".join(map(_escaped_token, tokens))


def _escaped_token(token: str) -> str:
    if token in _SYMBOLS:
        return _SYMBOLS[token]
    if token[0] in _RAISED:
        return f"$^{{{''.join(map(_RAISED.__getitem__, token))}}}$"
    if token[0] == "-":
        return "{}".join(token)  # two in a row would become a dash
    if token.isspace():
        return " "
    if token.isascii() and token.isprintable():
        return token
    letter, *marks = list(unicodedata.normalize("NFD", token))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(token):04X}]"  # LaTeX's own fonts lack it


def best_latex(data: Dataset, found: Sequence[Winner], math: bool = False) -> str:
    """A block for each task, with its methods in the command's order and the best score in bold."""
    lines = [r"\hline", r"Method & Setting & Score & Runs \\"]
    widths = [[0, 0, 0]]
    for ranking in standings(data, found):
        leader = ranking[0]
        row, _, metric = leader.winner
        heading = f"{task_name(data, row)}: {score_name(data, metric, data.select, row)}"
        if data.higher_is_better(metric, row) is not None:
            heading += f" ({direction(data, metric, row)} is better)"
        compared = np.array([standing.winner.row for standing in ranking])
        differences = data.differing(compared, method_parameters(data), missing_counts=True)
        lines += [r"\hline", rf"\multicolumn{{4}}{{l}}{{\textit{{{escaped(heading, math)}}}}} \\"]
        for standing in sorted(ranking, key=lambda one: one.winner.row):
            method, setting, score, runs = _cells(data, standing, differences)
            widths.append([len(method), len(setting), len(heading)])
            score = escaped(re.sub(r"^-", "−", score))
            if standing is leader and len(ranking) > 1 and np.isfinite(leader.scores.mean()):
                score = rf"\textbf{{{score}}}"
            lines.append(rf"{escaped(method, math)} & {escaped(setting)} & {score} & {runs} \\")
    if data.unfinished:
        lines += [r"\hline", rf"\multicolumn{{4}}{{l}}{{{escaped(data.unfinished)}}} \\"]
        widths.append([0, 0, len(data.unfinished)])
    method_width, setting_width, heading_width = np.max(widths, axis=0)
    page = 1.5 + 0.1 * max(method_width + setting_width + 30, heading_width), 1.5 + 0.17 * len(lines)
    table = "\n".join([r"\begin{tabular}{llrr}", *lines, r"\hline", r"\end{tabular}\rlrunend"])
    return f"{_OPENING % page}% Scores are means, with half of Student's 95% t interval.\n{table}\n"


def _cells(data: Dataset, standing: Standing, differences: list[str]) -> tuple[str, str, str, str]:
    """Its setting has the keys that were tuned, and those that differ from method to method."""
    row, rivals, _ = standing.winner
    runs = f"{len(standing.scores):,}{' fresh' if standing.fresh else ''}"
    shown = {*tuned_keys(data, rivals), *differences}
    setting = describe(data, row, [key for key in method_parameters(data) if key in shown])
    return method_name(data, row), setting, plus_minus(mean_of(standing.scores)), runs
