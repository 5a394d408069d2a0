// Plays the frames that player.py recorded.
const unpack = ([bytes, text]) =>
  new (bytes === 4 ? Float32Array : Float64Array)(decoded(text).buffer);
const [instants, centres, values] = [page.times, page.centres, page.values].map(unpack);
const paths = new Map(page.paths.map(([index, path]) => [page.film.items[index], unpack(path)]));
const graphs = page.graphs.map((curves) =>
  curves.map((curve) => ({ ...curve, t: unpack(curve.t), values: unpack(curve.values) })),
);
const slider = element("frame");
const pointAt = (numbers, index) =>
  [0, 1, 2].map((axis) => (axis < page.axes ? numbers[page.axes * index + axis] : 0));

const clockAt = (time) => `t = ${time.toFixed(page.decimals)}${page.afterClock}`;

let position = 0; // in frames

function sceneAt(frame) {
  const [rows, end] = [values.length / instants.length, frame * page.substeps + 1];
  const start = Math.max(0, end - page.film.trailLength);
  return {
    values: values.subarray(frame * rows, (frame + 1) * rows),
    centre: pointAt(centres, frame),
    reach: page.film.camera.reach,
    traceOf: (item) => ({
      start,
      points: range(end - start).map((k) => pointAt(paths.get(item), start + k)),
    }),
  };
}

function redraw() {
  const frame = Math.floor(position);
  showScene(sceneAt(frame));
  showGraphs(graphs, instants[0], instants.at(-1), instants[frame]);
  setText("clock", clockAt(instants[frame]));
  slider.value = frame;
}

function seek(frame) {
  setPlaying(false);
  position = clamp(frame, 0, instants.length - 1);
  redraw();
}

// The clock keeps one width, so that the slider beside it does.
const clockLength = Math.max(...[0, -1].map((end) => clockAt(instants.at(end)).length));
element("clock").style.minWidth = `${0.85 * clockLength}ch`;
slider.max = instants.length - 1;
slider.oninput = () => seek(Number(slider.value));
begin({
  redraw,
  toggle: () => setPlaying(!playing),
  step: (direction) => seek(Math.floor(position) + direction),
  tick(seconds) {
    const shown = Math.floor(position);
    position = (position + seconds * page.fps * element("speed").value) % instants.length;
    if (Math.floor(position) !== shown) redraw();
  },
});
