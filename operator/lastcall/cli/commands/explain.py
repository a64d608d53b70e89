"""`lastcall explain`"""

import difflib
import sys
import textwrap
from typing import Annotated

import typer

from lastcall.audit.rules import RULES
from lastcall.cli.options.output import write_stdout
from lastcall.drill.causes import CAUSES
from lastcall.model.errors import InputError
from lastcall.report.text.terminal import Terminal


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[RULE_OR_CAUSE]", help="Default: list them all.")
    ] = None,
) -> None:
    """Explain a rule of the audit, or a cause that a drill names."""
    terminal = Terminal.of(sys.stdout)
    topics = {
        rule.name: (f"{rule.group}; {rule.severity}", rule.summary, rule.explanation)
        for rule in RULES.values()
    }
    topics |= {key: ("a cause of drops", cause.summary, cause.explanation) for key, cause in CAUSES.items()}
    if name is None:
        width = max(map(len, topics))
        for heading, names in (("Rules", RULES), ("\nCauses", CAUSES)):
            write_stdout(f"{terminal.paint(heading, 'bold')}\n")
            write_stdout("".join(f"  {each:{width}}  {topics[each][1]}\n" for each in names))
        return
    if name not in topics:
        close = difflib.get_close_matches(name, topics, n=1)
        hint = f"did you mean {close[0]}?" if close else "`lastcall explain` lists them"
        raise InputError(f"no rule or cause is named {name}: {hint}")
    kind, summary, explanation = topics[name]
    paragraphs = (
        textwrap.fill(paragraph, terminal.width, break_on_hyphens=False, break_long_words=False)
        for paragraph in (summary, *explanation.split("\n\n"))
    )
    write_stdout("\n\n".join([f"{terminal.paint(name, 'bold')} ({kind})", *paragraphs]) + "\n")
