"use strict";
// Times are in microseconds. Addresses reach the page only through textContent.
const ROW_HEIGHT = 20;
const MAX_LIST_HEIGHT = 15e6; // Browsers cap the height of an element.
const NOTICEABLE_WAIT = 1000;

const byId = (id) => document.getElementById(id);
const { elapsed, calls, rollouts = [] } = JSON.parse(byId("data").textContent);
const hasRun = (call) => call.started !== undefined;
const duration = (call) => (hasRun(call) ? call.ended - call.started : -1);
const limitWait = (call) => (hasRun(call) ? call.started - call.ready : 0);
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const end = calls.reduce((latest, call) => Math.max(latest, call.ended ?? 0), Math.max(elapsed, 1));
const scroller = byId("scroller");

const SHOWN = {
  all: () => true,
  critical: (call) => call.critical,
  limited: (call) => limitWait(call) >= NOTICEABLE_WAIT,
  trouble: (call) => !["succeeded", "done-before"].includes(call.status) || call.retries !== undefined,
};
const ORDERS = {
  start: (a, b) => (a.started ?? end + 1) - (b.started ?? end + 1),
  duration: (a, b) => duration(b) - duration(a),
};

let view = { from: 0, to: end };
let listed = [];

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function time(micros, digits = 3) {
  const rounded = (number) => Number(number.toPrecision(digits));
  if (micros === 0) return "0 s";
  if (micros < 1e3) return `${rounded(micros)} µs`;
  if (micros < 1e6) return `${rounded(micros / 1e3)} ms`;
  if (micros < 120e6) return `${rounded(micros / 1e6)} s`;
  const seconds = digits > 3 ? micros / 1e6 : Math.round(micros / 1e6);
  return `${Math.floor(seconds / 60)} min` + (seconds % 60 ? ` ${Number((seconds % 60).toFixed(3))} s` : "");
}

const number = (count) => count.toLocaleString("en");
const counted = (count) => `${number(count)} call${count === 1 ? "" : "s"}`;
const percent = (fraction) => `${100 * fraction}%`;
const across = (micros) => (micros - view.from) / (view.to - view.from);
const clamped = (fraction) => Math.min(1, Math.max(0, fraction));

function summarize() {
  const statuses = ["succeeded", "failed", "skipped", "stopped", "held", "declined", "done-before"]
    .map((status) => [calls.filter((call) => call.status === status).length, status])
    .filter(([count]) => count > 0)
    .map(([count, status]) => `${number(count)} ${status.replace("-", " ")}`);
  const lines = [`${counted(calls.length)} in ${time(elapsed)}${calls.length ? ": " : ""}${statuses.join(", ")}.`];
  const rounds = calls.reduce((most, call) => Math.max(most, call.round ?? 1), 1);
  if (rounds > 1) lines.push(`They took ${rounds} rounds, which are shown end to end.`);
  for (const { address, units, atOnce } of rollouts) {
    lines.push(`${address} rolled ${number(atOnce)} at a time, in ${number(units)} unit${units === 1 ? "" : "s"}.`);
  }
  const retries = sum(calls, (call) => call.retries?.length ?? 0);
  if (retries > 0) lines.push(`There ${retries === 1 ? "was 1 retry" : `were ${number(retries)} retries`}.`);
  const critical = calls.filter(SHOWN.critical);
  if (critical.length > 0) {
    lines.push(
      `The critical path has ${counted(critical.length)}, which ran for ${time(sum(critical, duration))} ` +
        `and waited on limits for ${time(sum(critical, limitWait))}.`,
    );
  }
  byId("summary").textContent = lines.join(" ");
}

// The most calls that were between two of their times at once, in each of `columns` slices of the apply.
function load(from, to, columns) {
  const spans = calls.filter((call) => call[to] > call[from]);
  const [starts, ends] = [from, to].map((key) => Float64Array.from(spans, (call) => call[key]).sort());
  let [begun, ended] = [0, 0];
  return Array.from({ length: columns }, (_, column) => {
    const [left, right] = [column, column + 1].map((edge) => (edge * end) / columns);
    while (ends[ended] <= left) ended++;
    let most = begun - ended;
    while (starts[begun] < right) {
      while (ends[ended] <= starts[begun]) ended++;
      most = Math.max(most, ++begun - ended);
    }
    return Math.max(0, most);
  });
}

function drawLoad() {
  const canvas = byId("load");
  const width = (canvas.width = Math.ceil(canvas.clientWidth * devicePixelRatio));
  const height = (canvas.height = Math.ceil(canvas.clientHeight * devicePixelRatio));
  const context = canvas.getContext("2d");
  // Each lane has its own scale, since thousands may wait while ten run.
  const drawLane = (counts, color, base) => {
    const peak = Math.max(0, ...counts);
    context.fillStyle = getComputedStyle(canvas).getPropertyValue(color);
    counts.forEach((count, x) => context.fillRect(x, base, 1, -Math.ceil((0.45 * height * count) / peak)));
    return number(peak);
  };
  byId("waiting").textContent = `up to ${drawLane(load("ready", "started", width), "--limit", height / 2)} waiting on a limit`;
  byId("running").textContent = `up to ${drawLane(load("started", "ended", width), "--run", height)} under way`;
}

function drawAxis() {
  const axis = byId("axis");
  const least = Math.max(1, ((view.to - view.from) * 90) / Math.max(90, axis.clientWidth));
  const unit = least > 30e6 ? 60e6 : 1;
  const power = unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
  const first = Math.ceil(view.from / step) * step;
  const ticks = [];
  for (let at = first; across(at) < 0.96; at += step) {
    ticks.push(element("span", "", time(at, 9)));
    ticks.at(-1).style.left = percent(across(at));
  }
  axis.replaceChildren(...ticks);
  const width = axis.getBoundingClientRect().width;
  scroller.style.setProperty("--grid", `${width * across(view.from + step)}px`);
  scroller.style.setProperty("--grid-start", `${width * across(first)}px`);
}

function bar(className, from, to) {
  const piece = element("i", className);
  piece.hidden = to < view.from || from > view.to;
  piece.style.left = percent(clamped(across(from)));
  piece.style.width = percent(clamped(across(to)) - clamped(across(from)));
  return piece;
}

function fate(call) {
  if (call.status === "skipped") return `skipped, because ${call.because} failed`;
  if (call.status === "stopped") return "not started, because the run was stopped";
  if (call.status === "held") return "held, because an earlier create may have left an object";
  if (call.status === "declined") return "not approved";
  if (call.status === "done-before") return "done by an earlier apply";
  return hasRun(call) || call.status !== "failed" ? call.status : "failed before its call began";
}

function track(call) {
  const track = element("div", "track");
  if (!hasRun(call)) {
    track.append(element("span", "note", fate(call)));
    return track;
  }
  const failed = call.status === "failed";
  const note = element("span", "note", (failed ? "failed after " : "") + time(duration(call)));
  if (across(call.ended) < (failed ? 0.82 : 0.92)) {
    note.style.left = percent(across(call.ended));
  } else {
    note.style.right = percent(1 - across(call.ready));
    note.style.background = "var(--page)";
  }
  track.append(
    bar("dependencies", 0, call.ready),
    bar("limit", call.ready, call.started),
    bar(`run ${call.status}${call.critical ? " critical" : ""}`, call.started, call.ended),
    ...(call.retries ?? []).map(([from, to]) => bar("pause", from, to)),
    note,
  );
  return track;
}

function row(call, top) {
  const row = element("div", `row columns ${call.status}${call.critical ? " critical" : ""}`);
  const [label, address] = [element("div", "label"), element("span", "address")];
  address.append(Object.assign(element("bdi", "", call.address), { dir: "ltr" }));
  label.append(element("span", "activity", call.activity), address);
  row.append(label, track(call));
  row.role = "listitem";
  row.style.top = `${top}px`;
  row.onpointermove = (event) => showDetail(call, event);
  return row;
}

// Only the rows in sight exist.
function drawRows() {
  const [wanted, sight] = [listed.length * ROW_HEIGHT, scroller.clientHeight];
  const height = Math.min(wanted, MAX_LIST_HEIGHT);
  byId("rows").style.height = `${height}px`;
  const offset = scroller.scrollTop * (wanted > height ? (wanted - sight) / (height - sight) : 1);
  const first = Math.floor(offset / ROW_HEIGHT);
  const top = scroller.scrollTop + first * ROW_HEIGHT - offset;
  const inSight = listed.slice(first, Math.ceil((offset + sight) / ROW_HEIGHT));
  byId("rows").replaceChildren(...inSight.map((call, index) => row(call, top + index * ROW_HEIGHT)));
  byId("detail").hidden = true;
}

function showDetail(call, { clientX, clientY }) {
  const lines = [fate(call) + (call.critical ? ", on the critical path" : "")];
  if (hasRun(call)) {
    lines.push(
      `waited on dependencies for ${time(call.ready)}`,
      `waited on a limit for ${time(limitWait(call))}`,
      `ran for ${time(duration(call))}, from ${time(call.started)} to ${time(call.ended)}`,
    );
  }
  if (call.round) lines.push(`in round ${call.round}`);
  if (call.retries) lines.push(`paused for ${time(sum(call.retries, ([from, to]) => to - from))} between ${call.retries.length + 1} attempts`);
  const detail = byId("detail");
  detail.replaceChildren(element("b", "", `${call.activity} ${call.address}`), lines.join("\n"));
  detail.hidden = false;
  detail.style.left = "0";
  detail.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - detail.offsetWidth - 8))}px`;
  const fitsBelow = clientY + 14 + detail.offsetHeight < innerHeight;
  detail.style.top = `${fitsBelow ? clientY + 14 : clientY - 14 - detail.offsetHeight}px`;
}

function refresh() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (call) => words.every((word) => `${call.activity} ${call.address}`.toLowerCase().includes(word));
  const isZoomed = view.from > 0 || view.to < end;
  const isInView = (call) => !isZoomed || (call.ended >= view.from && call.ready <= view.to);
  listed = calls.filter(SHOWN[byId("show").value]).filter(matches).filter(isInView).sort(ORDERS[byId("order").value]);
  byId("count").textContent = listed.length < calls.length ? `${number(listed.length)} of ${counted(calls.length)}` : "";
  byId("reset").hidden = !isZoomed;
  markWindow(view.from, view.to);
  scroller.scrollTop = 0;
  drawAxis();
  drawRows();
}

function markWindow(from, to) {
  const marker = byId("window");
  marker.hidden = from === 0 && to === end;
  marker.style.left = percent(from / end);
  marker.style.width = percent((to - from) / end);
}

function zoom(from, to) {
  view = { from, to };
  refresh();
}

byId("chart").onpointerdown = (down) => {
  const { left, width } = byId("chart").getBoundingClientRect();
  const range = (event) => [down, event].map(({ clientX }) => end * clamped((clientX - left) / width)).sort((a, b) => a - b);
  down.preventDefault();
  onpointermove = (move) => markWindow(...range(move));
  onpointerup = (up) => {
    onpointermove = onpointerup = null;
    const [from, to] = range(up);
    if (to - from > (3 * end) / width) zoom(from, to);
    else zoom(0, end);
  };
};
byId("reset").onclick = () => zoom(0, end);
byId("controls").oninput = refresh;
scroller.onscroll = drawRows;
scroller.onpointerleave = () => (byId("detail").hidden = true);
onresize = () => [drawLoad, drawAxis, drawRows].forEach((draw) => draw());
matchMedia("(prefers-color-scheme: dark)").onchange = drawLoad;

summarize();
drawLoad();
refresh();
