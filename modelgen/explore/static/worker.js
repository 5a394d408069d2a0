// Runs the model off the page's thread, so that no step, however slow, can freeze the page.
// It answers each request with the new samples, the new events, and how the run stands.
const WORK_MS = 12; // after this long it answers with what it has
const EVENTS_SENT = 100; // the last of each answer's

let compiled, engine, statuses, logColumns;

const doubles = (at, count) => new Float64Array(engine.memory.buffer, at, count).slice();
const sample = () => doubles(engine.sample(), engine.sample_width());

function text(at) {
  const bytes = new Uint8Array(engine.memory.buffer, at);
  return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
}

async function start({ module, sliders, ...constants }) {
  ({ statuses, logColumns } = constants);
  const unzipped = () =>
    new Blob([module]).stream().pipeThrough(new DecompressionStream("deflate"));
  compiled ??= await WebAssembly.compile(await new Response(unzipped()).arrayBuffer());
  engine = (await WebAssembly.instantiate(compiled, { env: libm })).exports;
  engine.create();
  for (const { index, value, is_start, is_own } of sliders) {
    if (!is_own) (is_start ? engine.set_start : engine.set_param)(index, value);
  }
  const status = engine.start();
  return [status, status === statuses.OK ? [sample()] : []];
}

function advance({ changes, interval, count }) {
  const [samples, deadline] = [[], performance.now() + WORK_MS];
  let status = statuses.OK;
  for (const [index, value] of changes) status ||= engine.change_param(index, value);
  if (status !== statuses.OK) return [status, samples, true];
  do {
    const to = engine.time_reached() + (count ? interval : 0);
    do status = engine.advance(to, 1);
    while (status === statuses.PAUSED && performance.now() < deadline);
    if (status === statuses.OK || status === statuses.STOPPED || status === statuses.PAUSED)
      samples.push(sample());
  } while (status === statuses.OK && samples.length < count && performance.now() < deadline);
  return [status === statuses.PAUSED ? statuses.OK : status, samples];
}

function events() {
  const [count, last] = [engine.event_count(), []];
  for (let i = Math.max(0, count - EVENTS_SENT); i < count; i++) {
    const row = doubles(engine.event(i), Math.max(...logColumns) + 1);
    last.push(logColumns.map((column) => row[column]));
  }
  engine.forget_events();
  return { count, last };
}

onmessage = async ({ data }) => {
  try {
    const [status, samples, refused] = data.module ? await start(data) : advance(data);
    const ending =
      status === statuses.OK
        ? null
        : { status, text: text(engine.status_text(status)), culprit: engine.culprit(), refused };
    postMessage({ samples, events: events(), time: engine.time_reached(), ending });
  } catch (error) {
    postMessage({
      samples: [],
      events: { count: 0, last: [] },
      ending: { text: `The model could not run here (${error}).` },
    });
  }
};
