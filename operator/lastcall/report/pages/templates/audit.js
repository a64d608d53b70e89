const PAGE = 50;
const RANKED = 7;
const STATE_NAMES = { failing: "Failing", "at-risk": "At risk", clear: "Clear" };
const FINDING_FIELDS = ["severity", "rule", "container", "place", "message", "fix", "code", "owner"];
const [SEVERITY, RULE] = ["severity", "rule"].map((field) => FINDING_FIELDS.indexOf(field));

const { workloads, texts } = JSON.parse(document.getElementById("data").textContent);
const [list, more, shown] = ["workloads", "more", "shown"].map((id) => document.getElementById(id));
const form = document.querySelector("form");
const tiles = [...document.querySelectorAll(".tile")];
let chosenState = "";
let matching = [];

const number = (value) => value.toLocaleString("en");
const quiet = (text) => element("span", "quiet", text);
const prose = (text) => text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? element("code", "", piece) : piece));
const namespaceName = (id) => texts[id] || "(no namespace)";

function segment(className, part, whole) {
  const made = element("i", className);
  made.style.width = `${(100 * part) / whole}%`;
  return part > 0 && made;
}

function budgetCell(budget) {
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
  bar.title = `Routed to for ${lag} s after deletion. Only times that the manifests give are drawn.`;
  return element("span", "budget", bar, caption);
}

function drillCell(drill) {
  if (!drill) return element("span", "drill", element("span", "quiet never", "No drill"));
  const said = { pass: "Drill passed", fail: "Drill failed", inconclusive: "Inconclusive" }[drill.verdict];
  return element(
    "span",
    "drill",
    element("span", `state ${drill.verdict}`, said),
    quiet(`${number(drill.dropped)} of ${number(drill.requests)} lost`),
  );
}

function copyable(code) {
  const block = element("pre", "", code);
  const button = element("button", "", "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP, as CI artifacts often are, gets no clipboard.
      getSelection().selectAllChildren(block);
      button.textContent = "Selected";
    }
  });
  return element("div", "code", block, button);
}

function issue({ severity, rule, about, place, message, fix, owner, code }) {
  const heading = element("h3", "", element("span", `rule ${severity}`, rule), " ", quiet(about));
  const advice = [element("b", "", "Fix"), " ", ...prose(fix || ""), owner && ` It belongs in ${owner}.`];
  return element(
    "div",
    "issue",
    element("div", "", heading, element("p", "", ...prose(message)), place && element("p", "quiet", place)),
    fix && element("div", "fix", ...advice, code && copyable(code)),
  );
}

function findingsOf({ findings, drill, asides }) {
  const issues = findings.map((ids) => {
    const finding = Object.fromEntries(FINDING_FIELDS.map((field, i) => [field, texts[ids[i]]]));
    const about = [finding.severity, finding.container && `container ${finding.container}`];
    return { ...finding, about: about.filter(Boolean).join(" · ") };
  });
  if (drill) {
    const cause = drill.cause ? ` The chief cause was ${drill.cause}.` : "";
    const routes = drill.coveredEveryRoute ? "" : " It did not cover every route.";
    issues.push({
      severity: drill.verdict,
      rule: "last drill",
      about: `${drill.name} · ${drill.finishedAt.slice(0, 10)}`,
      message: `${number(drill.dropped)} of ${number(drill.requests)} requests were dropped.${cause}${routes}`,
      fix: !issues.some(({ rule }) => rule === "drill-failed") && drill.fix,
    });
  }
  for (const [about, rule, reason] of asides) {
    issues.push({ severity: "info", rule: texts[rule], about, message: texts[reason] });
  }
  return element("div", "findings", ...issues.map(issue), !issues.length && quiet("Nothing was found."));
}

function row(workload) {
  const rules = new Map(workload.findings.map((ids) => [`${ids[RULE]} ${ids[SEVERITY]}`, ids]));
  const chips = [...rules.values()].map((ids) => element("span", `rule ${texts[ids[SEVERITY]]}`, texts[ids[RULE]]));
  const where = [texts[workload.kind], texts[workload.namespace]].filter(Boolean).join(" in ");
  const summary = element(
    "summary",
    "",
    element("span", `state ${workload.state}`, STATE_NAMES[workload.state]),
    element("span", "", element("b", "", workload.name), " ", quiet(where), element("span", "chips", ...chips)),
    budgetCell(workload.budget),
    drillCell(workload.drill),
  );
  const details = element("details", "workload", summary);
  details.addEventListener("toggle", () => details.append(findingsOf(workload)), { once: true });
  return details;
}

function showMore() {
  const rows = matching.slice(list.childElementCount, list.childElementCount + PAGE).map(row);
  list.append(...rows);
  more.hidden = list.childElementCount === matching.length;
  return rows;
}

function searchFor(word) {
  const hits = texts.map((text) => text.toLowerCase().includes(word));
  return ({ name, namespace, kind, findings }) =>
    name.toLowerCase().includes(word) ||
    hits[namespace] ||
    hits[kind] ||
    findings.some((ids) => ids.some((id) => hits[id]));
}

function filter() {
  const { search, namespace, rule } = form.elements;
  const tests = search.value.toLowerCase().split(/[\s/]+/).filter(Boolean).map(searchFor);
  if (chosenState) tests.push((workload) => workload.state === chosenState);
  if (namespace.value) tests.push((workload) => workload.namespace === +namespace.value);
  if (rule.value) tests.push((workload) => workload.findings.some((ids) => ids[RULE] === +rule.value));
  matching = workloads.filter((workload) => tests.every((test) => test(workload)));
  for (const tile of tiles) tile.ariaPressed = tile.dataset.state === chosenState;
  for (const button of document.querySelectorAll(".ranking button")) {
    button.ariaPressed = form.elements[button.parentNode.dataset.facet].value === button.value;
  }
  shown.textContent = `${number(matching.length)} of ${number(workloads.length)} workloads`;
  list.replaceChildren();
  showMore();
}

// `pairs` gives [text id, state] for each workload that counts towards that namespace or rule.
function rank(facet, nameOf, pairs) {
  const tallies = new Map();
  for (const [id, state] of pairs) {
    if (!tallies.has(id)) tallies.set(id, { id, name: nameOf(id), failing: 0, "at-risk": 0, clear: 0 });
    tallies.get(id)[state] += 1;
  }
  const select = form.elements[facet];
  const all = [...tallies.values()].sort((a, b) => a.name.localeCompare(b.name));
  for (const { id, name } of all) select.add(new Option(name, id));

  const faulty = (tally) => tally.failing + tally["at-risk"];
  const worst = all.filter(faulty).sort((a, b) => b.failing - a.failing || faulty(b) - faulty(a)).slice(0, RANKED);
  const whole = Math.max(...worst.map(faulty));
  const buttons = worst.map((tally) => {
    const states = ["failing", "at-risk"].filter((state) => tally[state]);
    const button = element(
      "button",
      "",
      element("span", "", tally.name),
      element("span", "bar", segment("bad", tally.failing, whole), segment("uneasy", tally["at-risk"], whole)),
      element("span", "counts", ...states.map((state) => element("span", `state ${state}`, number(tally[state])))),
    );
    button.value = tally.id;
    button.ariaLabel = `${tally.name}: ${tally.failing} failing, ${tally["at-risk"]} at risk`;
    button.addEventListener("click", () => {
      select.value = select.value === button.value ? "" : button.value;
      filter();
    });
    return button;
  });
  const ranking = document.querySelector(`[data-facet=${facet}]`);
  ranking.append(...buttons);
  ranking.parentNode.hidden = !buttons.length;
}

function rulesOf({ findings }) {
  const states = { error: "failing", warning: "at-risk", info: "clear" };
  // Reversed, so that a rule's weightiest finding is the one that the map keeps.
  return [...new Map(findings.toReversed().map((ids) => [ids[RULE], states[texts[ids[SEVERITY]]]]))];
}

list.classList.toggle("drilled", workloads.some(({ drill }) => drill));
rank("namespace", namespaceName, workloads.map(({ namespace, state }) => [namespace, state]));
rank("rule", (id) => texts[id], workloads.flatMap(rulesOf));
for (const tile of tiles) {
  tile.addEventListener("click", () => {
    chosenState = chosenState === tile.dataset.state ? "" : tile.dataset.state;
    filter();
  });
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  chosenState = "";
  for (const field of form.querySelectorAll("input, select")) field.value = "";
  filter();
});
more.addEventListener("click", () => showMore()[0].firstChild.focus());
filter();
