from fsel.reporting.tables import DisplayTable, TableCell, format_latex_tables, format_markdown_tables

MARKUP_NAME = "<img src=x onerror=f()> a|b_1 & 50% $x$ \\input{y}\n"
TABLE = DisplayTable("title", "caption", ["name"], [[TableCell(MARKUP_NAME)], [TableCell("[x]")]])


def test_markdown_keeps_names_as_text():
    assert r"| \<img src=x onerror=f()\> a\|b\_1 \& 50% \$x\$ \\input{y}  |" in format_markdown_tables(
        [TABLE]
    )


def test_latex_keeps_names_as_text():
    expected = r"a\textbar{}b\_1 \& 50\% \$x\$ \textbackslash{}input\{y\}  \\" + "\n{[}x]"
    assert expected in format_latex_tables([TABLE])
