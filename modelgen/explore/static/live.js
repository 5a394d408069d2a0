// The live page: it asks worker.js for the next moments of the run, and draws what comes back.
const TRACE_STRIDE = 4; // samples for each point of a trace
const LONGEST_TICK = 0.1; // seconds: a page that was hidden or slow does not rush to catch up
const STEP_RATE = 60; // presses of Step for a second of play
const EVENTS_KEPT = 1000;
const workerUrl = URL.createObjectURL(new Blob([page.worker], { type: "text/javascript" }));
const module = decoded(page.module);

let run; // everything that a reset replaces

const sceneValues = (sample) => sample.subarray(page.firstSceneColumn);

function say(message, isFailure) {
  element("message").firstElementChild.textContent = message;
  Object.assign(element("message"), { hidden: !message, className: isFailure ? "failure" : "" });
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
    started: new Map(sliders.map((slider) => [slider, slider.value])),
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
    aim: { centre: made?.centre, reach: made?.reach },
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
  showHints(run.started);
  say("");
  setPlaying(run.resume);
}

function useDefaults() {
  setDefaults();
  sliders.forEach(showSlider);
  writeAddress();
  restart(false);
}

function finish({ status, text, culprit }, time) {
  const stopped = status === page.statuses.STOPPED;
  const when = time === undefined ? "" : ` at ${instant(rounded(time, 6))}`;
  const remedy = sliders.length ? "Move a slider, or press Defaults." : "Reset starts it again.";
  [run.ended, run.resume, run.fresh] = [true, playing, true];
  if (run.rescue && !run.taken) {
    useDefaults();
    return say(`The sliders are back at their defaults, as the run could not start. ${text}`, false);
  }
  setPlaying(false);
  if (stopped)
    say(`Event "${page.sources[culprit]}" stopped the run${when}. Reset starts it again.`, false);
  else say(`The run failed${when}. ${text} ${remedy}`, true);
}

function receive({ samples, events, time, ending }) {
  run.busy = false;
  samples.forEach(record);
  if (page.film && samples.length)
    run.aim = followed(run.aim, sceneValues(run.last), samples.length);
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
    const values = sceneValues(sample);
    for (const [item, trace] of run.traces) {
      if (trace.points.push(place(item, values).points[0]) > page.film.trailLength) {
        trace.points.shift();
        trace.start++;
      }
    }
  }
  run.taken++;
}

function redraw() {
  if (!run.last) {
    if (run.ended) showNothing();
    return;
  }
  const [now, speed] = [run.last[0], element("speed").value];
  if (page.film)
    showScene({ ...run.aim, values: sceneValues(run.last), traceOf: (of) => run.traces.get(of) });
  const graphs = run.curves.map((graph) => graph.map((curve) => ({ ...curve, t: run.t })));
  const toCome = (speed * (page.window * page.sampleRate - run.t.length)) / page.sampleRate;
  showGraphs(graphs, run.t[0], now + toCome, now);
  setText("clock", instant(now.toFixed(clamp(Math.ceil(-Math.log10(speed / STEP_RATE)), 0, 100))));
  const [time, source, kind] = run.events.at(-1) ?? [];
  const latest = run.eventCount
    ? `Event ${run.eventCount}: ${page.kinds[kind]} at ${instant(rounded(time, 6))}, ${page.sources[source] ?? ""}`
    : "";
  const isSlow = element("status").classList.toggle("slow", playing && run.lag > 0.5);
  setText("status", isSlow ? "The model is too slow for this speed." : latest);
}

// A run that could not start has no picture, and the last run's would mislead.
function showNothing() {
  [context, graphContext].forEach(cleared);
  for (const id of ["clock", "status"]) setText(id, "");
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
  if (Number.isFinite(value)) {
    setSlider(slider, value);
    writeAddress();
    if (slider.is_start || run.ended || !run.last?.[0]) run.outdated = true;
    else run.changes.set(slider.index, slider.value);
  } else say(`${slider.name} keeps its value. Type a number such as 1.5 or 2e-3.`, true);
  showSlider(slider);
  showHints(run.started);
}

function toggle() {
  const wanted = !playing;
  if (run.ended) restart(true);
  setPlaying(wanted);
}

function useAddress() {
  const ignored = readAddress();
  sliders.forEach(showSlider);
  restart(false);
  if (ignored.length)
    say(`Ignored in the address, as no slider's name with a number: ${ignored.join(", ")}`, true);
}

makeSliders(move);
window.onhashchange = useAddress;
window.onkeydown = (event) => {
  if (event.key === "Escape") say("");
};
element("dismiss").onclick = () => say("");
element("reset").onclick = () => restart(true);
element("defaults").onclick = useDefaults;
element("defaults").hidden = !sliders.length;
useAddress();
begin({
  redraw,
  toggle,
  tick,
  step(direction) {
    setPlaying(false);
    if (direction > 0) run.owed += page.sampleRate / STEP_RATE;
  },
});
