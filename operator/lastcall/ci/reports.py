"""The folder of reports that a CI run leaves."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from lastcall.model.errors import InputError
from lastcall.model.results import Result
from lastcall.report import render_several, renderer

SUMMARY, SARIF = "summary.md", "lastcall.sarif"
SUFFIXES = {"json": ".json", "html": ".html", "junit": ".xml"}
_OURS = re.compile(r"(audit|drill-[\w.]+-.+)\.(json|html|xml|sarif)|lastcall\.sarif")


class Reports:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.results: dict[str, Result] = {}
        self.expected: Mapping[str, Result] = {}
        """What to report for each drill that never gives a result."""
        self.skipped: list[str] = []
        """The workloads that were left out, each with the reason."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / SUMMARY).write_bytes(b"")
            # An earlier run's results would be uploaded as this one's.
            for file in self.folder.iterdir():
                if _OURS.fullmatch(file.name):
                    file.unlink()
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from error

    def add(self, name: str, result: Result) -> None:
        """A second result of the same name replaces the first."""
        self.results[name] = result
        for format_name, suffix in SUFFIXES.items():
            (self.folder / f"{name}{suffix}").write_bytes(renderer(format_name).render(result).encode())

    def finish(self, error: str | None) -> str:
        """Write the summary and the SARIF file. Returns the annotations to print, on GitHub."""
        for name in self.expected.keys() - self.results.keys():
            self.add(name, self.expected[name])
        results = [self.results[name] for name in sorted(self.results)]
        parts = [f"## The drills did not all run\n\n{_as_code(error)}\n"] if error else []
        if results:
            parts.append(render_several("markdown", results))
            (self.folder / SARIF).write_bytes(render_several("sarif", results).encode())
        if self.skipped:
            parts.append(f"### Not drilled\n\n{_as_code(*self.skipped)}\n")
        summary = "\n".join(parts).encode(errors="replace")
        (self.folder / SUMMARY).write_bytes(summary)
        if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with Path(step_summary).open("ab") as file:
                file.write(summary)
        return render_several("github", results) if results and os.environ.get("GITHUB_ACTIONS") else ""


def _as_code(*texts: str) -> str:
    """An indented block, in which no name can turn into markup."""
    return "\n".join(f"    {line}" for text in texts for line in text.splitlines())
