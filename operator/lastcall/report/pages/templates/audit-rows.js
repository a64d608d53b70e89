// Draws one workload of the audit.

const ISSUE_FIELDS = ["severity", "rule", "detail", "place", "message", "fix", "code"];
const [SEVERITY, RULE] = ["severity", "rule"].map((field) => ISSUE_FIELDS.indexOf(field));

document.getElementById("static").remove();
const { workloads, texts, stateNames, nothingFound } = JSON.parse(document.getElementById("data").textContent);

const numberFormat = new Intl.NumberFormat("en");
const number = (value) => numberFormat.format(value);
const quiet = (text) => element("span", "quiet", text);
const prose = (text) => text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? element("code", "", piece) : piece));

function segment(className, part, whole) {
  const made = element("i", className);
  made.style.width = `${(100 * part) / whole}%`;
  return part > 0 && made;
}

function budgetCell({ budget, copies }) {
  if (copies) return element("span", "budget", quiet(`${copies} workloads have this name`));
  if (!budget) return element("span", "budget", quiet("No Service sends it traffic"));
  const [grace, lag, hook, drain, sidecar] = budget;
  const used = (hook ?? 0) + (drain ?? 0) + (sidecar ?? 0);
  const whole = Math.max(grace, used, lag, 1);
  const parts = [
    lag && `routed ${lag} s`,
    hook === null ? "preStop unknown" : hook ? `preStop ${hook} s` : "no preStop",
    drain && `drain ${drain} s`,
    sidecar && `sidecar ${sidecar} s`,
    `grace ${grace} s`,
  ];
  const bar = element(
    "span",
    "bar",
    segment("good", hook, whole),
    segment("uneasy", drain, whole),
    segment("waiting", sidecar, whole),
    segment("grace", grace, whole),
    segment("routed", lag, whole),
  );
  const caption = quiet(parts.filter(Boolean).join(", "));
  if (used > grace) caption.append(element("span", "over", `: ${+(used - grace).toFixed(1)} s over`));
  bar.title = `Requests can arrive for ${lag} s after deletion. Only times that the manifests give are drawn.`;
  return element("span", "budget", bar, caption);
}

function drillCell({ drill }) {
  if (!drill) return element("span", "drill", element("span", "quiet never", "No drill"));
  const [style, verdict, drops] = drill;
  return element("span", "drill", element("span", `state ${style}`, verdict), quiet(drops));
}

function issueCard(ids) {
  const { severity, rule, detail, place, message, fix, code } = Object.fromEntries(
    ISSUE_FIELDS.map((field, i) => [field, texts[ids[i]]]),
  );
  const heading = element("h3", "", element("span", `rule ${severity}`, rule), " ", quiet(detail));
  const snippet = code && addCopyButton(element("div", code.includes("\n") ? "code" : "code one-line", element("pre", "", code)));
  return element(
    "div",
    "issue",
    element("div", "", heading, element("p", "", ...prose(message)), place && element("p", "quiet", place)),
    fix && element("div", "fix", element("b", "", "Fix"), " ", ...prose(fix), snippet),
  );
}

function findingsOf({ findings, remarks = [] }) {
  const cards = [...findings, ...remarks].map(issueCard);
  return element("div", "findings", ...cards, !cards.length && quiet(nothingFound));
}

function summaryOf(workload) {
  const rules = new Map(workload.findings.map((ids) => [`${ids[RULE]} ${ids[SEVERITY]}`, ids]));
  const chips = [...rules.values()].map((ids) => element("span", `rule ${texts[ids[SEVERITY]]}`, texts[ids[RULE]]));
  const kind = [texts[workload.kind], texts[workload.namespace]].filter(Boolean).join(" in ");
  const where = [kind, texts[workload.origin]].filter(Boolean).join(" · ");
  const remark = workload.aside && quiet(workload.aside);
  return element(
    "summary",
    "",
    element("span", `state ${workload.state}`, stateNames[workload.state]),
    element("span", "", element("b", "", workload.name), " ", quiet(where), element("span", "chips", ...chips, remark)),
    budgetCell(workload),
    drillCell(workload),
  );
}

