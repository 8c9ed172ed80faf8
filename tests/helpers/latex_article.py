"""Compiles a directory of exports as a two-column article."""

import re
import subprocess

PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage{graphicx}
\setlength{\textwidth}{6.9in} \setlength{\columnsep}{0.3in} \setlength{\textheight}{9in}
\setlength{\oddsidemargin}{-0.2in} \setlength{\topmargin}{-0.5in}
\extrafloats{200}
\begin{document}
"""


def run_program(*arguments, cwd=None):
    process = subprocess.run(list(map(str, arguments)), cwd=cwd, input=b"", capture_output=True)
    assert process.returncode == 0, process.stdout.decode(errors="replace")[-2000:]
    return process.stdout.decode(errors="replace")


def read_pdf_inches(path):
    width, height = re.search(r"Page size: +(\S+) x (\S+)", run_program("pdfinfo", path)).groups()
    return float(width) / 72, float(height) / 72


def compile_article(directory):
    """Include every table and figure unscaled, in the narrowest float that it is meant for. Returns TeX's log."""
    floats = []
    for path in sorted(directory.glob("*.tex")):
        floats.append((re.search(r"environment (\S+)\.", path.read_text())[1], rf"\input{{{path.name}}}", path.stem))
    for path in sorted(directory.glob("*.pdf")):
        environment = "figure" if read_pdf_inches(path)[0] < 4 else "figure*"
        floats.append((environment, rf"\includegraphics{{{path.name}}}", path.stem))
    body = "\n".join(
        rf"\begin{{{environment}}}[p]\centering {content}\caption{{{name.replace('_', ' ')}}}\end{{{environment}}}"
        for environment, content, name in floats
    )
    (directory.parent / "article.tex").write_text(PREAMBLE + body + r"\end{document}")
    run_program("pdflatex", "-halt-on-error", "-output-directory=..", "../article.tex", cwd=directory)
    return (directory.parent / "article.log").read_text(errors="replace")
