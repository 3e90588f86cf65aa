"""Tables for people to read, and their typesetting as Markdown and LaTeX. Names stay text in both."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=//)")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after \\ or a rule, a bracket or a star would be parsed as its argument
        "*": "{*}",
        "±": r"$\pm$",
        "²": r"\textsuperscript{2}",
        "†": r"\dag{}",
        "–": "--",
    }
)


@dataclass(frozen=True)
class TableCell:
    text: str
    is_bold: bool = False
    detail: str = ""  # follows `text` in small type, such as a standard deviation


@dataclass(frozen=True)
class DisplayTable:
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    footer: Sequence[Sequence[TableCell]] = ()  # baselines or means, below a rule
    text_columns: Sequence[int] = (0,)  # the indices of the left-aligned columns


def format_markdown_tables(tables: Iterable[DisplayTable]) -> str:
    return "\n".join(map(_format_markdown_table, tables))


def format_latex_tables(tables: Iterable[DisplayTable]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs,adjustbox}\n", *map(_format_latex_table, tables)])


def _format_markdown_table(table: DisplayTable) -> str:
    rows = [
        [_escape_markdown(title) for title in table.header],
        [":--" if index in table.text_columns else "--:" for index in range(len(table.header))],
        *(
            [_format_cell(cell, _escape_markdown, "**{}**", "{}") for cell in row]
            for row in (*table.rows, *table.footer)
        ),
    ]
    body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"## {_escape_markdown(table.title)}\n\n{_escape_markdown(table.caption)}\n\n{body}"


def _format_latex_table(table: DisplayTable) -> str:
    def format_row(row: Iterable[TableCell]) -> str:
        cells = (_format_cell(cell, _escape_latex, r"\textbf{{{}}}", r"{{\scriptsize {}}}") for cell in row)
        return " & ".join(cells) + r" \\"

    alignment = "".join("l" if index in table.text_columns else "r" for index in range(len(table.header)))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_escape_latex(table.title)}. {_escape_latex(table.caption)}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        format_row(map(TableCell, table.header)),
        r"\midrule",
        *map(format_row, table.rows),
        *([r"\midrule", *map(format_row, table.footer)] if table.footer else []),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _CONTROL_CHARACTER.sub(" ", text))


def _escape_latex(text: str) -> str:
    return _CONTROL_CHARACTER.sub(" ", text).translate(_LATEX_ESCAPES)


def _format_cell(cell: TableCell, escape: Callable[[str], str], bold_format: str, detail_format: str) -> str:
    text = bold_format.format(escape(cell.text)) if cell.is_bold else escape(cell.text)
    return f"{text} {detail_format.format(escape(cell.detail))}" if cell.detail else text
