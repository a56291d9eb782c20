"use strict";
// Whatever the server says reaches the page through setText alone, so it is never read as markup.

const pollMillis = 2000;
const shortestChartMillis = 60_000;
const longestChartMillis = 600_000;
const lateSeconds = 60;
const worstFirst = ["halted", "retrying", "connecting", "paused", "streaming", "idle", "standby"];

const byId = id => document.getElementById(id);
const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const most = numbers => Math.max(0, ...numbers);
const byName = new Intl.Collator("en", { numeric: true }).compare;

// Measuring

// destinations maps each name to its last report, with rates, lags and a history of both.
let destinations = new Map();
const overall = [];

function remember(history, sample) {
  history.push(sample);
  while (sample.time - history[0].time > longestChartMillis) history.shift();
}

// A rate is null until there are two counts. Counts start again when a destination reopens.
function measure(name, report, time) {
  const before = destinations.get(name);
  const subscriptions = (report.subscriptions ?? []).map(s => {
    const then = before?.subscriptions.find(old => old.client === s.client);
    const rate = then ? Math.max(s.traffic.ackedRows - then.traffic.ackedRows, 0) * 1000 / (time - before.time) : null;
    // A stream that cannot read does not know how far behind it is.
    return { ...s, rate, lag: s.error && !s.traffic.ackLagNanos ? null : s.traffic.ackLagNanos / 1e9 };
  });
  const slowest = subscriptions.reduce((a, b) => (b.lag > a.lag ? b : a), subscriptions[0]);
  const d = {
    snapshots: [], notices: [], ...report, name, time, subscriptions, history: before?.history ?? [],
    cursor: slowest?.cursor ?? "", lag: slowest?.lag ?? null, rate: totalRate(subscriptions),
  };
  remember(d.history, { time, rate: d.rate, lag: d.lag });
  return d;
}

const totalRate = parts => (parts.some(p => p.rate !== null) ? sum(parts.map(p => p.rate)) : null);

function absorb(reports, time) {
  destinations = new Map(Object.entries(reports).map(([name, report]) => [name, measure(name, report, time)]));
  const all = [...destinations.values()];
  remember(overall, { time, rate: totalRate(all), lag: most(all.map(d => d.lag)) });
}

// Words

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rateText = rate => (rate > 0 && rate < 1 ? "<1" : whole.format(rate));
const plural = (n, noun) => `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
const shellWord = word => (/^\w[\w.-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function durationText(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

function commandsFor(d) {
  const command = (verb, purpose, rest = "") => ({ line: `canal-server ${verb} ${shellWord(d.name)}${rest}`, purpose });
  return [
    d.error.includes("[hidden]") && command("status", "shows what is hidden here"),
    d.state === "halted" && command("resume", "tries again"),
    d.at && command("skip", "drops that transaction"),
    d.state === "halted" && command("rewind", "moves the cursor", " --to PLACE"),
  ].filter(Boolean);
}

// Drawing. Elements last from one poll to the next, so that selected text and open rows stay as they are.

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const put = (parent, selector, text) => setText(parent.querySelector(selector), text);
const keys = new WeakMap();

// showEach keeps one copy of a template in parent for each item, in order.
function showEach(parent, template, items, show, keyOf = (_, index) => index) {
  const old = new Map([...parent.children].map(element => [keys.get(element), element]));
  const wanted = new Set(items.map(keyOf));
  for (const [key, element] of old) if (!wanted.has(key)) element.remove();
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    const element = old.get(key) ?? byId(template).content.firstElementChild.cloneNode(true);
    keys.set(element, key);
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
    show(element, item, !old.has(key));
  });
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find(step => step * power >= value);
}

function roundUpSeconds(seconds) {
  const unit = [86400, 3600, 60].find(size => seconds > 4 * size) ?? 1;
  return seconds > 100 && unit === 1 ? 240 : unit * roundUp(seconds / unit);
}

const rateSeries = { field: "rate", text: rateText, tick: brief.format, top: peak => roundUp(Math.max(peak, 10)) };
const lagSeries = { field: "lag", text: durationText, tick: durationText, top: peak => roundUpSeconds(Math.max(peak, 4)) };

// draw leaves a gap where there are no samples, and returns the extent of its axes.
function draw(svg, history, series) {
  const end = history.at(-1).time;
  const span = Math.max(1, Math.ceil((end - history[0].time) / shortestChartMillis)) * shortestChartMillis;
  const top = series.top(most(history.map(sample => sample[series.field])));
  const runs = [];
  history.forEach((sample, i) => {
    if (sample[series.field] === null) return;
    const previous = history[i - 1];
    if (!previous || previous[series.field] === null || previous.beforeGap) runs.push([]);
    runs.at(-1).push([100 - 100 * (end - sample.time) / span, 100 - 100 * sample[series.field] / top].map(n => n.toFixed(2)));
  });
  svg.querySelector(".line").setAttribute("d", runs.map(run => `M${run[0]}L${run.join(" ")}`).join(""));
  svg.querySelector(".area").setAttribute("d", runs.map(run => `M${run[0][0]},100L${run.join(" ")}V100Z`).join(""));
  return { span, top };
}

function showCharts(parent, history, rateTitle, lagTitle) {
  showEach(parent, "chart", [[rateSeries, rateTitle], [lagSeries, lagTitle]], (figure, [series, title]) => {
    const { span, top } = draw(figure.querySelector("svg"), history, series);
    const now = history.at(-1)[series.field];
    put(figure, ".title", title);
    put(figure, ".now", now === null ? "–" : series.text(now));
    put(figure, ".top", series.tick(top));
    put(figure, ".middle", series.tick(top / 2));
    put(figure, ".since", `${span / 60_000} min ago`);
  });
}

function showState(element, state, text = state) {
  element.dataset.state = state;
  setText(element, text);
}

// showFigures fills the columns that a destination and a subscription share.
function showFigures(row, { state, cursor, rate, lag }) {
  showState(row.querySelector(".state"), state);
  put(row, ".position", cursor || "–");
  put(row, ".value", rate === null ? "" : rateText(rate));
  put(row, ".lag", lag === null ? "–" : durationText(lag));
  row.querySelector(".lag").classList.toggle("late", lag > lateSeconds);
}

// An error gives its cause, then a semicolon, then its remedy.
function showFault(box, d) {
  const error = d.error ?? d.lastFault?.error;
  box.hidden = !error;
  if (!error) return;
  const [cause, ...remedy] = error.split("; ");
  const when = d.lastFault && new Date(d.lastFault.at).toLocaleString();
  box.dataset.state = d.error ? d.state : "healed";
  put(box, "h2", !d.error ? `Recovered from this fault of ${when}` : d.state === "halted" ? "Halted until an operator acts" : "Retrying by itself");
  put(box, ".cause", cause);
  put(box, ".remedy", d.error ? remedy.join("; ") : "");
  showEach(box.querySelector(".commands"), "command", d.error ? commandsFor(d) : [], (element, { line, purpose }) => {
    put(element, "code", line);
    put(element, "dd", purpose);
  });
}

function showSnapshot(box, s) {
  put(box, "h2", `Snapshot of ${s.tables}`);
  put(box, "p", `${s.table ? `Reading ${s.table}, with ${plural(s.rows, "row")} sent so far` : "Waiting its turn"}. Its id is ${s.id}.`);
  box.querySelector("progress").hidden = !s.table;
}

function showSubscription(row, s, d) {
  showFigures(row, s);
  put(row, ".client", s.held === "unclaimed" ? "Held for the first client" : `Client ${s.client}${s.held === "unsubscribed" ? ", unsubscribed" : ""}`);
  put(row, ".filter", s.filter);
  put(row, ".gist", s.error && s.error !== d.error ? s.error : "");
}

function gistOf(d) {
  const snapshot = d.snapshots[0] && `Snapshot under way, with ${plural(d.snapshots[0].rows, "row")} sent`;
  return d.error ?? snapshot ?? (d.notices.length ? plural(d.notices.length, "notice") : "");
}

function showDestination(details, d) {
  const summary = details.querySelector("summary");
  put(summary, ".name", d.name);
  put(summary, ".gist", gistOf(d));
  showFigures(summary, d);
  draw(summary.querySelector("svg"), d.history.slice(-shortestChartMillis / pollMillis + 1), rateSeries);
  const still = d.history.every(sample => !sample.rate && !sample.lag);
  summary.querySelector(".rate").classList.toggle("still", still);
  if (!details.open) return;
  const part = selector => details.querySelector(selector);
  showFault(part(".fault"), d);
  part(".charts").hidden = still && (d.subscriptions.length === 0 || Boolean(d.error));
  showCharts(part(".charts"), d.history, "Rows acked each second", "Lag");
  showEach(part(".snapshots"), "snapshot", d.snapshots, showSnapshot);
  showEach(part(".subscriptions"), "subscription", d.subscriptions, (row, s) => showSubscription(row, s, d), s => s.client);
  showEach(part(".notices"), "notice", d.notices, setText);
}

function render() {
  const all = [...destinations.values()].sort((a, b) => worstFirst.indexOf(a.state) - worstFirst.indexOf(b.state) || byName(a.name, b.name));
  const counts = worstFirst.map(state => [state, all.filter(d => d.state === state).length]).filter(([, n]) => n > 0);
  const failing = all.filter(d => d.error).length;
  const several = all.length > 1;
  const search = several ? byId("search").value.trim().toLowerCase() : "";
  const matches = d => d.name.toLowerCase().includes(search) || d.state === search;

  document.title = `${failing ? `(${failing} failing) ` : ""}canal-server`;
  byId("overview").hidden = byId("toolbar").hidden = !several;
  if (several) showCharts(byId("overview"), overall, "Rows acked each second", "Worst lag");
  showEach(byId("counts"), "count", counts, (element, [state, n]) => showState(element, state, `${n} ${state}`));
  showEach(byId("destinations"), "destination", all, (details, d, isNew) => {
    if (isNew) {
      details.open = !several || (d === all[0] && failing > 0);
      details.addEventListener("toggle", () => destinations.has(d.name) && showDestination(details, destinations.get(d.name)));
    }
    details.hidden = !matches(d);
    showDestination(details, d);
  }, d => d.name);
  byId("nothing").hidden = all.some(matches);
  setText(byId("nothing"), all.length ? "No destination matches." : "There are no destinations. Add conf/NAME/instance.properties.");
}

// poll takes a 503 as an answer, since that is how /healthz tells of a fault.
async function poll() {
  try {
    const answer = await fetch("healthz", { signal: AbortSignal.timeout(10_000) });
    absorb((await answer.json()).destinations, Date.now());
    byId("lost").hidden = true;
  } catch {
    for (const history of [overall, ...[...destinations.values()].map(d => d.history)]) if (history.length) history.at(-1).beforeGap = true;
    const since = overall.length ? ` What is below is from ${new Date(overall.at(-1).time).toLocaleTimeString()}.` : "";
    setText(byId("lost"), `The server does not answer.${since}`);
    byId("lost").hidden = false;
    document.title = "(no answer) canal-server";
  }
  setTimeout(poll, pollMillis);
  if (byId("lost").hidden) render();
}

setText(byId("host"), location.host);
byId("search").addEventListener("input", render);
poll();
