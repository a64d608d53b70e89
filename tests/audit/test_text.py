from lastcall.report.text.audit import render
from tests.support.manifests import WEB, audit, text_of


def test_a_large_audit_opens_with_a_summary_and_groups_a_charts_findings():
    source = "---\n# Source: shop/templates/apps.yaml\n"
    apps = (WEB.replace("web", f"app-{number}").replace("---\n", source) for number in range(21))

    text = render(audit("".join(source + app for app in apps)))

    assert [line.split() for line in text.splitlines()[:5]] == [
        ["Namespace", "errors", "warnings", "advice"],
        ["default", "-", "21", "-"],
        [],
        ["Rule", "errors", "warnings", "advice"],
        ["prestop-missing", "-", "21", "-"],
    ]
    assert (text.count("= why:"), text.count("= also:")) == (1, 20)
    assert "web.yaml:19 (shop/templates/apps.yaml)" in text


def test_exemptions_and_unknowns_are_listed_and_counted():
    reason = {"exempt.lastcall.dev/pdb-missing": "Ticket 7.\x1b[2J"}

    text = render(audit(text_of(hook=["/drain"], budget=None, annotations=reason)))

    assert "INCONCLUSIVE  1 workload: 1 unknown, 0 errors, 0 warnings, 1 exempted" in text
    assert "how long the preStop hook of web takes is unknown" in text
    assert "Ticket 7." in text
    assert "\x1b" not in text
