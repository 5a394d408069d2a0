// The live page: it asks worker.js for the next moments of the run, and draws what comes back.
const TRACE_STRIDE = 4; // samples for each point of a trace
const LONGEST_TICK = 0.1; // seconds: a page that was hidden or slow does not rush to catch up
const EASING = 0.02; // of the way that a following camera goes in each sample
const EVENTS_KEPT = 1000;
const workerUrl = URL.createObjectURL(new Blob([page.worker], { type: "text/javascript" }));
const sliders = page.sliders.map((slider) => ({ ...slider }));

const module = decoded(page.module);

let run; // everything that a reset replaces

const instant = (time) => withUnit(`t = ${time}`, page.timeUnit);

function say(message, isFailure) {
  Object.assign(element("message"), {
    textContent: message,
    hidden: !message,
    className: isFailure ? "failure" : "",
  });
}

// With `rescue`, sliders whose values cannot even start go back to the model's own.
function restart(rescue) {
  const idle = run?.busy === false ? run.worker : null;
  if (!idle) run?.worker.terminate();
  const made = page.film?.camera;
  run = {
    worker: idle ?? new Worker(workerUrl),
    rescue: rescue && sliders.some(({ value }, i) => value !== page.sliders[i].value),
    resume: playing || Boolean(run?.resume && run.ended), // whether a failure interrupted play
    busy: true,
    ended: false,
    outdated: false, // whether a slider has asked for a new run
    owed: 0, // samples that the clock has asked for
    changes: new Map(),
    taken: 0,
    last: null,
    t: [],
    curves: page.graphs.map((graph) =>
      graph.map((curve) => ({ ...curve, values: [] })),
    ),
    traces: new Map(
      page.film?.items
        .filter(({ kind }) => kind === "trace")
        .map((item) => [item, { start: 0, points: [] }]),
    ),
    centre: made?.centre,
    reach: made?.reach,
    events: [],
    eventCount: 0,
    lag: 0,
  };
  const own = run;
  run.worker.onmessage = ({ data }) => own === run && receive(data);
  run.worker.onerror = (event) =>
    finish({ text: `The model could not run here (${event.message}).` });
  run.worker.postMessage({
    module,
    sliders,
    statuses: page.statuses,
    logColumns: page.logColumns,
  });
  say("");
  setPlaying(run.resume);
}

function useDefaults() {
  sliders.forEach((slider, i) => Object.assign(slider, page.sliders[i]));
  showSliders();
  restart(false);
}

function finish({ status, text, culprit }, time) {
  const stopped = status === page.statuses.STOPPED;
  const when = time === undefined ? "" : ` at t = ${rounded(time, 6)}`;
  [run.ended, run.resume] = [true, playing];
  if (run.rescue && !run.taken) return useDefaults();
  setPlaying(false);
  if (stopped)
    say(`Event "${page.sources[culprit]}" stopped the run${when}. Reset starts it again.`, false);
  else say(`The run failed${when}. ${text} Move a slider, or reset.`, true);
}

function receive({ samples, events, time, ending }) {
  run.busy = false;
  samples.forEach(record);
  run.eventCount += events.count;
  run.events = [...run.events, ...events.last].slice(-EVENTS_KEPT);
  run.lag += 0.05 * ((samples.length < run.asked) - run.lag || 0);
  run.fresh = true;
  if (ending?.refused) run.outdated = true;
  else if (ending) finish(ending, time);
}

function record(sample) {
  const kept = page.window * page.sampleRate;
  for (const [history, value] of [
    [run.t, sample[0]],
    ...run.curves.flat().map((curve) => [curve.values, sample[curve.column]]),
  ]) {
    if (history.push(value) > kept) history.shift();
  }
  run.last = sample;
  if (page.film && run.taken % TRACE_STRIDE === 0) {
    const values = sample.subarray(page.firstSceneColumn);
    for (const [item, trace] of run.traces) {
      if (trace.points.push(place(item, values).points[0]) > page.film.trailLength) {
        trace.points.shift();
        trace.start++;
      }
    }
    aim(values);
  }
  run.taken++;
}

// Points whose bounding box is an item's.
function outline(item, values) {
  const { points } = place(item, values);
  if (!["circle", "sphere", "box"].includes(item.kind))
    return item.kind === "frame" ? [points[0]] : points;
  const parts = range(3).map((axis) => halfAxes(points).map((half) => Math.abs(half[axis])));
  const reach = parts.map((part) =>
    item.kind === "box" ? part[0] + part[1] + part[2] : norm(part),
  );
  return [minus(points[0], reach), add(points[0], reach)];
}

// The camera starts as the trial run left it, and gives way only to keep everything in view.
function aim(values) {
  const { items, camera } = page.film;
  const points = items.flatMap((item) => (item.kind === "ground" ? [] : outline(item, values)));
  if (!points.length || !points.flat().every(Number.isFinite)) return;
  const middle = times(points.reduce(add), 1 / points.length);
  for (const item of items.filter(({ kind }) => kind === "ground")) {
    const {
      points: [origin],
      normal,
    } = place(item, values);
    points.push(flattened(middle, [origin, null, null, normal]));
  }
  const [low, high] = [Math.min, Math.max].map((pick) =>
    range(3).map((axis) => pick(...points.map((point) => point[axis]))),
  );
  run.reach = run.reach.map((reach, axis) => {
    const [needed, usual] = [(high[axis] - low[axis]) / 2, camera.reach[axis]];
    return Math.max(needed, reach + 0.1 * EASING * (usual - reach));
  });
  run.centre = run.centre.map((centre, axis) => {
    const eased = camera.follows[axis]
      ? centre + TRACE_STRIDE * EASING * ((low[axis] + high[axis]) / 2 - centre)
      : centre;
    return clamp(eased, high[axis] - run.reach[axis], low[axis] + run.reach[axis]);
  });
}

function redraw() {
  if (!run.last) return;
  const [now, speed] = [run.last[0], element("speed").value];
  if (page.film) {
    const clock = instant(now.toFixed(clamp(Math.ceil(-Math.log10(speed / 60)), 0, 100)));
    const values = run.last.subarray(page.firstSceneColumn);
    drawScene(context, {
      values,
      centre: run.centre,
      reach: run.reach,
      view,
      traceOf: (item) => run.traces.get(item),
      clock,
    });
  }
  const graphs = run.curves.map((graph) => graph.map((curve) => ({ ...curve, t: run.t })));
  const toCome = (speed * (page.window * page.sampleRate - run.t.length)) / page.sampleRate;
  drawGraphs(graphContext, graphs, run.t[0], now + toCome, now);
  const [time, source, kind] = run.events.at(-1) ?? [];
  const latest = run.eventCount
    ? `Event ${run.eventCount}: ${page.kinds[kind]} at ${instant(rounded(time, 6))}, ${page.sources[source] ?? ""}`
    : "";
  const status = playing && run.lag > 0.5 ? "The model is too slow for this speed." : latest;
  if (element("status").textContent !== status) element("status").textContent = status;
}

function tick(seconds) {
  if (run.fresh) redraw();
  run.fresh = false;
  if (run.outdated && !run.busy) restart(false);
  run.owed = Math.min(run.owed + seconds * page.sampleRate, LONGEST_TICK * page.sampleRate);
  if (!run.busy && !run.ended && (run.owed >= 1 || run.changes.size)) {
    [run.busy, run.asked] = [true, Math.floor(run.owed)];
    run.worker.postMessage({
      changes: [...run.changes],
      interval: element("speed").value / page.sampleRate,
      count: run.asked,
    });
    run.owed -= run.asked;
    run.changes.clear();
  }
}

// A parameter changes in mid-run, unless the engine refuses. Anything else needs a new run.
function move(slider, value) {
  Object.assign(slider, { value, is_own: false });
  if (slider.is_start || run.ended || !run.last?.[0]) run.outdated = true;
  else run.changes.set(slider.index, value);
}

function showSliders() {
  const rows = sliders.map((slider) => {
    const [row, name, input, output, unit] = ["label", "span", "input", "output", "small"].map(
      (tag) => document.createElement(tag),
    );
    Object.assign(input, {
      type: "range",
      min: slider.low,
      max: slider.high,
      step: "any",
      name: slider.name,
    });
    input.value = slider.value;
    input.oninput = () => {
      move(slider, Number(input.value));
      output.textContent = rounded(slider.value, 4);
    };
    name.textContent = name.title = slider.is_start ? `${slider.name}(0)` : slider.name;
    output.textContent = rounded(slider.value, 4);
    unit.textContent = unit.title = slider.unit;
    row.append(name, input, output);
    if (sliders.some((each) => each.unit)) row.append(unit);
    return row;
  });
  element("sliders").replaceChildren(...rows);
}

function toggle() {
  const wanted = !playing;
  if (run.ended) restart(true);
  setPlaying(wanted);
}

showSliders();
element("reset").onclick = () => restart(true);
element("defaults").onclick = useDefaults;
element("defaults").hidden = !sliders.length;
restart(false);
begin({
  redraw,
  toggle,
  tick,
  step(direction) {
    setPlaying(false);
    if (direction > 0) run.owed += page.sampleRate / 60;
  },
});
