// The list, its filters and the rankings. The URL's fragment holds the filters and the open rows.

const PAGE = 50;
const RANKED = 7;
const MAX_PRINTED = 1000;
const NO_NAMESPACE = "(no namespace)";

const [list, more, shown] = ["workloads", "more", "shown"].map((id) => document.getElementById(id));
const form = document.querySelector("form");
const fields = [...form.querySelectorAll("[name]")];
const chosen = (name) => form.elements[name]?.value ?? "";
const teamRanks = new Map();
let opened = new Set();
let matching = [];
let drawn = 0;
let grouped = false;

const idOf = ({ kind, namespace, name, origin }) =>
  [texts[kind], texts[namespace], name, texts[origin]].filter(Boolean).join("/");

// For each facet: the values that a workload has, each with the state that it counts as there.
const FACETS = {
  team: ({ team, state }) => [[texts[team], state]],
  namespace: ({ namespace, state }) => [[texts[namespace] || NO_NAMESPACE, state]],
  rule({ findings }) {
    const states = { error: "failing", warning: "at-risk", info: "clear" };
    // Reversed, so that the map keeps each rule's most severe finding.
    return [...new Map(findings.toReversed().map((ids) => [texts[ids[RULE]], states[texts[ids[SEVERITY]]]]))];
  },
};
const facets = Object.keys(FACETS).filter((facet) => form.elements[facet]);

function readUrl() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    const value = saved.get(field.name) ?? "";
    // A link may name a team or a namespace that this audit lacks. It must not then show everything.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
    field.value = value;
  }
  opened = new Set(saved.getAll("open"));
  filter();
}

function writeUrl() {
  const saved = new URLSearchParams(fields.filter(({ value }) => value).map(({ name, value }) => [name, value]));
  for (const id of opened) saved.append("open", id);
  try {
    history.replaceState(null, "", `#${saved}`);
  } catch {
    // A sandboxed preview has no URL to change. The page works without one.
  }
}

function choose(name, value) {
  form.elements[name].value = chosen(name) === value ? "" : value;
  changed();
}

function changed() {
  opened.clear();
  filter();
  writeUrl();
}

function row(workload, open) {
  const details = element("details", "workload", summaryOf(workload));
  const fill = () => details.childElementCount > 1 || details.append(findingsOf(workload));
  if (open) fill();
  details.open = open;
  details.firstChild.addEventListener("click", () => {
    fill();
    opened[details.open ? "delete" : "add"](idOf(workload));
    writeUrl();
  });
  return details;
}

function drawMore(count, openAll = false) {
  const first = drawn;
  const rows = matching.slice(first, first + count).map((workload, index) => {
    if (grouped && workload.team !== matching[first + index - 1]?.team) {
      list.append(element("h3", "team", texts[workload.team]));
    }
    const hasIssues = workload.findings.length > 0 || "remarks" in workload;
    return list.appendChild(row(workload, (openAll && hasIssues) || opened.has(idOf(workload))));
  });
  drawn += rows.length;
  more.hidden = drawn === matching.length;
  const filters = fields.filter(({ name, value }) => value && name !== "order");
  const described = filters.map(({ name, value }) => `${name}: ${(name === "state" && stateNames[value]) || value}`);
  shown.replaceChildren(
    `${number(matching.length)} of ${number(workloads.length)} workloads`,
    drawn < matching.length ? `; the first ${number(drawn)} are listed` : "",
    element("span", "printed", described.length > 0 && ` (${described.join(", ")})`),
  );
  return rows;
}

function redraw(count, openAll) {
  list.replaceChildren();
  drawn = 0;
  drawMore(count, openAll);
}

function searchFor(word) {
  const hits = texts.map((text) => text.toLowerCase().includes(word));
  const hit = (issues = []) => issues.some((ids) => ids.some((id) => hits[id]));
  return ({ name, namespace, kind, origin, team, findings, remarks }) =>
    name.toLowerCase().includes(word) ||
    hits[namespace] ||
    hits[kind] ||
    hits[origin] ||
    hits[team] ||
    hit(findings) ||
    hit(remarks);
}

// Lower is earlier: an exact name, then a name that holds a word, then a match elsewhere.
function closeness({ name }, words) {
  const lower = name.toLowerCase();
  return words.includes(lower) ? 0 : words.some((word) => lower.includes(word)) ? 1 : 2;
}

function filter() {
  const words = chosen("search").toLowerCase().split(/[\s/]+/).filter(Boolean);
  const tests = words.map(searchFor);
  const state = chosen("state");
  if (state) tests.push((workload) => workload.state === state);
  for (const [facet, wanted] of facets.map((facet) => [facet, chosen(facet)])) {
    if (wanted) tests.push((workload) => FACETS[facet](workload).some(([value]) => value === wanted));
  }
  grouped = facets.includes("team") && !chosen("order") && !words.length;
  const rank = (workload) => (grouped ? teamRanks.get(texts[workload.team]) : closeness(workload, words));
  matching = workloads
    .filter((workload) => tests.every((test) => test(workload)))
    .map((workload) => [rank(workload), workload])
    .sort((a, b) => a[0] - b[0])
    .map(([, workload]) => workload);
  // A linked row that is far down the list moves to its top.
  const linked = new Set(opened.size ? matching.slice(PAGE).filter((workload) => opened.has(idOf(workload))) : []);
  if (linked.size) matching = [...linked, ...matching.filter((workload) => !linked.has(workload))];
  for (const tile of document.querySelectorAll(".tile")) tile.ariaPressed = tile.dataset.state === state;
  for (const button of document.querySelectorAll(".ranking button")) {
    button.ariaPressed = chosen(button.parentNode.dataset.facet) === button.value;
  }
  redraw(PAGE + linked.size);
}

// The errors and warnings of each team, namespace or rule, under the names of the states that they cause.
function tally(facet) {
  const tallies = new Map();
  for (const workload of workloads) {
    for (const [name, state] of FACETS[facet](workload)) {
      if (!tallies.has(name)) tallies.set(name, { name, failing: 0, "at-risk": 0 });
      const [errors, warnings] = facet === "rule" ? [state === "failing", state === "at-risk"] : (workload.faults ?? [0, 0]);
      tallies.get(name).failing += errors;
      tallies.get(name)["at-risk"] += warnings;
    }
  }
  return [...tallies.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function rankingButton(facet, tally, whole) {
  const states = ["failing", "at-risk"].filter((state) => tally[state]);
  const button = element(
    "button",
    "",
    element("span", "", tally.name),
    element("span", "bar", segment("bad", tally.failing, whole), segment("uneasy", tally["at-risk"], whole)),
    element("span", "counts", ...states.map((state) => element("span", `state ${state}`, number(tally[state])))),
  );
  button.value = tally.name;
  button.ariaPressed = chosen(facet) === tally.name;
  button.ariaLabel = `${tally.name}: errors ${tally.failing}, warnings ${tally["at-risk"]}`;
  button.addEventListener("click", () => choose(facet, tally.name));
  return button;
}

function drawFacet(facet) {
  const all = tally(facet);
  for (const { name } of all) form.elements[facet].add(new Option(name, name));
  const faulty = (tally) => tally.failing + tally["at-risk"];
  all.sort((a, b) => b.failing - a.failing || faulty(b) - faulty(a));
  if (facet === "team") all.forEach(({ name }, index) => teamRanks.set(name, index));
  const worst = all.filter(faulty);
  const whole = Math.max(...worst.map(faulty));
  const ranking = document.querySelector(`[data-facet=${facet}]`);
  const draw = (tallies) => ranking.append(...tallies.map((tally) => rankingButton(facet, tally, whole)));
  draw(worst.slice(0, RANKED));
  ranking.parentNode.hidden = !worst.length;
  if (worst.length <= RANKED) return;
  const others = element("button", "others", `${number(worst.length - RANKED)} more`);
  others.addEventListener("click", () => {
    draw(worst.slice(RANKED));
    ranking.children[RANKED].focus();
    others.remove();
  });
  ranking.after(others);
}

list.classList.toggle("drilled", workloads.some(({ drill }) => drill));
facets.forEach(drawFacet);
for (const tile of document.querySelectorAll(".tile")) {
  tile.addEventListener("click", () => choose("state", tile.dataset.state));
}
form.addEventListener("input", changed);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const field of fields) field.value = "";
  changed();
});
more.addEventListener("click", () => drawMore(PAGE)[0].firstChild.focus());
addEventListener("hashchange", readUrl);
addEventListener("beforeprint", () => {
  const count = drawn;
  const closed = document.querySelectorAll(".problems:not([open])");
  for (const details of closed) details.open = true;
  redraw(MAX_PRINTED, true);
  addEventListener("afterprint", () => redraw(count), { once: true });
});
readUrl();
list.querySelector("[open]")?.scrollIntoView({ block: "center" });
