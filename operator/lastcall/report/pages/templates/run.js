const MAX_TIP_TRACKS = 10;
const MAX_TICKS = 8;
const MIN_ZOOM_SECONDS = 0.5;
const MIN_DRAG_PIXELS = 8;
// Routing can go on sending requests to a pod for some seconds after it has exited.
const AFTER_EXIT_SECONDS = 10;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (seconds) => +seconds.toFixed(2);
const line = (label, value, kind) => element("p", kind, element("span", "", label), element("b", "", value));

function tickLabels(from, to, most) {
  const power = 10 ** Math.floor(Math.log10((to - from) / most));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * most >= to - from);
  const labels = [];
  for (let index = Math.ceil(from / step); index * step <= to; index++) {
    labels.push(element("span", "", `${rounded(index * step)} s`));
    labels.at(-1).style.left = `${(100 * (index * step - from)) / (to - from)}%`;
  }
  return labels;
}

// One line for each pod at that time. Suspects and pods that are not simply ready come first.
function trackLines(tracks, from, to, hasDrops) {
  const present = tracks.flatMap(({ name, spans, ended, blamed }) => {
    const states = spans.filter(([start, end]) => start < to && end > from).map(([, , state]) => state);
    const exited = ended !== null && ended <= from && (from - ended < AFTER_EXIT_SECONDS || (blamed && hasDrops));
    const state = states.join(" → ");
    if (state) return [{ name, state, rank: state === "ready" ? 3 : blamed ? 0 : 1 }];
    return exited ? [{ name, state: `exited ${+(from - ended).toFixed(1)} s earlier`, rank: 2 }] : [];
  });
  present.sort((a, b) => a.rank - b.rank);
  const lines = present.slice(0, MAX_TIP_TRACKS).map(({ name, state }) => line(name, state));
  const more = present.length - lines.length;
  return more ? [...lines, line(`and ${more} more`)] : lines;
}

class Timeline {
  constructor(figure) {
    Object.assign(this, JSON.parse(figure.querySelector("script").textContent));
    this.figure = figure;
    [this.overlay, this.cursor, this.tip, this.axis] = [".overlay", ".cursor", ".tip", ".axis .plot"].map((name) =>
      figure.querySelector(name),
    );
    // In browsers before 2025, the card would be the frame of reference for a fixed position.
    document.body.append(this.tip);
    this.buttons = figure.parentNode.querySelectorAll(".zoom button");
    const { step, series } = this.levels[0];
    const drops = series.filter(({ kind }) => kind === "drops").map(({ values }) => values.findIndex(Boolean));
    const firstDrop = Math.min(...drops.filter((column) => column >= 0));
    this.time = ((Number.isFinite(firstDrop) ? firstDrop : 0) + 0.5) * step;
    this.dragStart = null;
    this.zoomTo(0, this.seconds);
    this.listen();
  }

  get zoomed() {
    return this.to - this.from < this.seconds * 0.999;
  }

  get level() {
    return this.levels.at(this.zoomed ? -1 : 0);
  }

  zoomTo(from, to) {
    const length = Math.min(Math.max(to - from, MIN_ZOOM_SECONDS), this.seconds);
    this.from = clamp((from + to - length) / 2, 0, this.seconds - length);
    this.to = this.from + length;
    this.figure.classList.toggle("zoomed", this.zoomed);
    this.figure.style.setProperty("--zoom", this.seconds / length);
    this.figure.style.setProperty("--from", this.from / length);
    this.drawAxis();
    for (const button of this.buttons) button.disabled = !this.zoomed && button.value !== "in";
    this.hideTip();
  }

  drawAxis() {
    this.axis.replaceChildren(...tickLabels(this.from, this.to, clamp(this.axis.offsetWidth / 45, 2, MAX_TICKS)));
  }

  move(action) {
    const { from, to } = this;
    const half = (to - from) / 2;
    const focus = this.time > from && this.time < to ? this.time : from + half;
    const windows = {
      earlier: [from - half, to - half],
      later: [from + half, to + half],
      in: [focus - half / 2, focus + half / 2],
      out: [from - half, to + half],
      all: [0, this.seconds],
    };
    this.zoomTo(...windows[action]);
  }

  timeAt({ clientX }) {
    const { left, width } = this.overlay.getBoundingClientRect();
    return this.from + clamp((clientX - left) / width, 0, 0.9999) * (this.to - this.from);
  }

  highlight(from, to) {
    this.cursor.hidden = false;
    this.cursor.style.left = `${(100 * from) / this.seconds}%`;
    this.cursor.style.width = `${(100 * (Math.min(to, this.seconds) - from)) / this.seconds}%`;
  }

  showTip(time, y = this.figure.getBoundingClientRect().top) {
    const { step, count, series } = this.level;
    const column = clamp(Math.floor(time / step), 0, count - 1);
    const [from, to] = [column * step, (column + 1) * step];
    this.time = from + step / 2;
    const readings = series.filter(({ values }) => values[column]);
    const clock = this.startedAt && `${new Date((this.startedAt + from) * 1000).toISOString().slice(11, 21)} UTC`;
    this.tip.replaceChildren(
      line(clock, `${rounded(from)} to ${rounded(to)} s`),
      ...readings.map(({ label, values, kind }) => line(label, values[column], kind)),
      ...trackLines(this.tracks, from, to, readings.some(({ kind }) => kind === "drops")),
    );
    this.highlight(from, to);
    const { left, right } = this.cursor.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const room = document.documentElement.clientWidth - width - 4;
    this.tip.style.left = `${clamp(right + 14 < room ? right + 14 : left - 14 - width, 4, room)}px`;
    this.tip.style.top = `${clamp(y + 20 + height < innerHeight ? y + 20 : y - 20 - height, 4, innerHeight - height - 4)}px`;
  }

  hideTip() {
    this.cursor.hidden = true;
    this.tip.replaceChildren();
  }

  point(event) {
    const time = this.timeAt(event);
    if (this.dragStart && event.buttons && Math.abs(event.clientX - this.dragStart.clientX) > MIN_DRAG_PIXELS) {
      this.selection = [this.timeAt(this.dragStart), time].sort((a, b) => a - b);
      this.tip.replaceChildren();
      this.highlight(...this.selection);
    } else if (event.target.closest(".plot")) this.showTip(time, event.clientY);
    else this.hideTip();
  }

  press(event) {
    const stride = this.level.step * (event.shiftKey ? 10 : 1);
    const times = { ArrowLeft: this.time - stride, ArrowRight: this.time + stride, Home: 0, End: this.seconds };
    const action = { "+": "in", "=": "in", "-": "out", 0: "all" }[event.key];
    if (event.key === "Escape") this.hideTip();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (action) this.move(action);
    if (event.key in times) {
      event.preventDefault();
      const time = times[event.key];
      const half = (this.to - this.from) / 2;
      if (time < this.from || time > this.to) this.zoomTo(time - half, time + half);
      this.showTip(time);
    }
  }

  listen() {
    const on = (type, handler) => this.figure.addEventListener(type, handler);
    new ResizeObserver(() => this.drawAxis()).observe(this.axis);
    on("pointermove", (event) => this.point(event));
    on("pointerdown", (event) => {
      this.dragStart = event.target.closest(".plot") ? event : null;
      this.selection = null;
      this.point(event);
    });
    addEventListener("pointerup", () => {
      if (this.dragStart && this.selection) this.zoomTo(...this.selection);
      this.dragStart = null;
    });
    // A finger that moves up or down scrolls the page.
    on("pointercancel", () => {
      this.dragStart = null;
      this.hideTip();
    });
    // A drag that ends on a pod's row must not also open it.
    on("click", (event) => event.detail && this.selection && event.preventDefault());
    on("pointerleave", (event) => event.pointerType === "mouse" && !this.dragStart && this.hideTip());
    on("focus", () => this.figure.matches(":focus-visible") && this.showTip(this.time));
    on("blur", () => this.hideTip());
    on("keydown", (event) => this.press(event));
    addEventListener("touchmove", (event) => this.figure.contains(event.target) || this.hideTip());
    for (const button of this.buttons) button.addEventListener("click", () => this.move(button.value));
    for (const pod of this.figure.querySelectorAll("[data-stop]")) {
      pod.firstElementChild.addEventListener("click", (event) => {
        if (event.detail && this.selection) return;
        const [from, to] = pod.dataset.stop.split(" ").map(Number);
        const margin = Math.max((to - from) / 5, 1);
        if (pod.open) this.move("all");
        else this.zoomTo(from - margin, to + 2 * margin);
      });
    }
  }
}

document.querySelectorAll(".code").forEach(addCopyButton);
for (const figure of document.querySelectorAll(".timeline")) new Timeline(figure);

// Paper cannot be clicked, so it shows the stops of the suspects.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(".pod:not([open]):has(> .blamed)");
  for (const pod of closed) pod.open = true;
  addEventListener("afterprint", () => closed.forEach((pod) => (pod.open = false)), { once: true });
});
