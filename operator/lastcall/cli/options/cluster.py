"""The options that say which cluster, as kubectl's do."""

from typing import Annotated

import typer

PANEL = "Cluster"

Kubeconfig = Annotated[
    str | None, typer.Option(metavar="FILE", help="The kubeconfig to use.", rich_help_panel=PANEL)
]
Context = Annotated[
    str | None, typer.Option(metavar="NAME", help="The kubeconfig's context to use.", rich_help_panel=PANEL)
]
Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace", "-n", metavar="NAME", help="Default: the context's namespace.", rich_help_panel=PANEL
    ),
]
