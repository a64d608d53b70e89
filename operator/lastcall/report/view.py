"""The content of a report, the same for every kind of result. Each format renders a View."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from lastcall.model.audit import SEVERITIES, AuditedWorkload, Severity
from lastcall.model.base import Verdict
from lastcall.report.timeline import Timeline, on_one_scale
from lastcall.report.words import printable

STDIN = ("-", "<stdin>")
CODE_INDENT = "    "
WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")


@dataclass(slots=True)
class Issue:
    """A finding, a cause of drops or a failed check."""

    rule: str
    severity: Severity
    subject: str
    message: str
    fix: str = ""
    fails: bool = True
    """Whether it counts against the verdict."""
    detail: str = ""
    """A few words that set it apart, such as its container."""
    key: str = ""
    """Identifies it across runs, together with the rule and the subject."""
    file: str | None = None
    """A real file, for annotations."""
    line: int | None = None
    place: str = ""
    """Where it is, in words for people."""
    code: str = ""
    """The fix as YAML, a command or source code."""
    other_subjects: tuple[str, ...] = ()
    """More subjects that have this same issue."""
    container: str = ""
    skipped: bool = False
    """It says that something was not checked, and is no fault."""

    def __post_init__(self) -> None:
        """A server's remedy ends in indented lines of code, which every format shows as code."""
        if f"\n{CODE_INDENT}" in self.fix:
            advice, _, lines = self.fix.partition(f"\n{CODE_INDENT}")
            self.fix = advice
            self.code = "\n\n".join(filter(None, (lines.replace(f"\n{CODE_INDENT}", "\n"), self.code)))

    @property
    def code_lines(self) -> list[str]:
        return [printable(line) for line in self.code.expandtabs(4).rstrip().split("\n")] if self.code else []

    @property
    def text(self) -> str:
        """Everything but the rule and the place, as printable lines."""
        subjects = ", ".join((self.subject, *self.other_subjects))
        about = f"{subjects} ({self.detail})" if self.detail else subjects
        fix = [f"Fix: {printable(self.fix)}"] if self.fix else []
        code = [CODE_INDENT + line for line in self.code_lines]
        return "\n".join([printable(f"{about}: {self.message}"), *fix, *code])


Status = Literal["pass", "fail", "warning", "unknown", "not-applicable"]
STATUSES: dict[Verdict, Status] = {"pass": "pass", "fail": "fail", "inconclusive": "unknown"}


@dataclass
class Measurement:
    name: str
    status: Status
    measured: str
    expected: str

    def __str__(self) -> str:
        return f"{self.name}: {self.status}. {self.measured}"


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass
class Patch:
    title: str
    changes: list[Issue]
    """`fix` says what each changes, and `message` why."""
    how_to_apply: str = ""
    command: str = ""


@dataclass
class Round:
    """One of several drills that a verdict rests on."""

    number: int
    title: str
    view: View

    @property
    def causes(self) -> str:
        return ", ".join(dict.fromkeys(issue.rule for issue in self.view.faults))


@dataclass
class View:
    kind: str
    title: str
    verdict: Verdict
    headline: str
    subjects: list[str]
    """Everything that was judged, with or without issues."""
    reasons: list[str] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    """The most severe first."""
    measurements: list[Measurement] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What the verdict does not cover."""
    timeline: Timeline | None = None
    time: datetime | None = None
    """When the run began."""
    shown_as: str = ""
    """A word for people in place of the verdict, such as `at risk` for a pass with warnings."""
    baselined: list[Issue] = field(default_factory=list)
    issues_by_team: dict[str, list[Issue]] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    manifest: AuditedWorkload | None = None
    """Where a drilled workload is defined, if an audit of it is reported too."""
    patch: Patch | None = None
    rounds: list[Round] = field(default_factory=list)
    compared: dict[str, Round] = field(default_factory=dict)
    """The rounds to draw, by a label such as `Before`."""
    parts: list[View] = field(default_factory=list)
    """The reports that this one sums up. `issues` has theirs too."""

    @property
    def own_issues(self) -> list[Issue]:
        """The issues that neither the patch nor a part shows."""
        shown = [*(self.patch.changes if self.patch else ()), *(i for v in self.parts for i in v.alerts())]
        return [issue for issue in self.issues if issue not in shown] if shown else self.issues

    @property
    def status(self) -> str:
        """The verdict as people are shown it."""
        return self.shown_as or self.verdict

    @property
    def faults(self) -> list[Issue]:
        """The errors and warnings."""
        return [issue for issue in self.issues if issue.severity != "info"]

    def alerts(self) -> list[Issue]:
        """The issues, plus one for a bad verdict that they do not explain. CI takes no alert for a pass."""
        explained = {
            "pass": True,
            "fail": any(issue.fails for issue in self.issues),
            "inconclusive": any(issue.skipped for issue in self.issues),
        }
        if explained[self.verdict]:
            return self.issues
        subject = self.subjects[0] if len(self.subjects) == 1 else self.title
        message = " ".join(self.reasons) or self.headline
        return [Issue(f"{self.kind}-{self.verdict}", "error", subject, message), *self.issues]


@dataclass
class Comparison:
    title: str
    sides: dict[str, View]
    """By label, such as `Before`."""
    caveat: str = ""

    @classmethod
    def of(cls, first: View, second: View) -> Comparison:
        """Only two runs on the same subject, in order, are called before and after."""
        if first.subjects != second.subjects:
            caveat = f"These are different subjects: {first.subjects[0]} and {second.subjects[0]}."
        elif first.time and second.time and second.time.timestamp() < first.time.timestamp():
            caveat = "The second run is the older one."
        else:
            return cls("Before and after", {"Before": first, "After": second})
        return cls("Two runs side by side", {"First": first, "Second": second}, caveat)

    @property
    def timelines(self) -> list[Timeline | None]:
        return on_one_scale([view.timeline for view in self.sides.values()])


def alerts_of(views: list[View]) -> list[Issue]:
    """The alerts of all views, errors first."""
    alerts = (_at_manifest(alert, view.manifest) for view in views for alert in view.alerts())
    return sorted(alerts, key=lambda alert: SEVERITIES.index(alert.severity))


def _at_manifest(alert: Issue, manifest: AuditedWorkload | None) -> Issue:
    """The manifest's own name keeps an alert the same from one run's namespace to the next."""
    return (
        replace(alert, subject=str(manifest), file=manifest.file, line=manifest.line) if manifest else alert
    )


def worst_verdict(views: list[View]) -> Verdict:
    return min((view.verdict for view in views), key=WORST_FIRST.index, default="inconclusive")
