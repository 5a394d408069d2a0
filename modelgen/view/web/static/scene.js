// A scene's values as marks to draw: [pen, points], in pixels from the centre with y upwards.
// This follows shapes.py and picture.py, and a test holds the two to the same marks.
const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const times = (a, k) => [a[0] * k, a[1] * k, a[2] * k];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) =>
  [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const norm = (a) => Math.sqrt(dot(a, a));
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const range = (count) => [...Array(count).keys()];

function mix(weights, points) {
  const sum = [0, 0, 0];
  for (let i = 0; i < weights.length; i++) {
    for (let axis = 0; axis < 3; axis++) sum[axis] += weights[i] * points[i][axis];
  }
  return sum;
}

const halfAxes = (anchors) => anchors.slice(1).map((end) => minus(end, anchors[0]));
const IN_FRONT = page.style.inFront;

// Rows: to the right, upwards in the picture, and towards the eye.
function basisOf(view) {
  if (!view)
    return [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0, 1],
    ];
  const [a, b] = [view.azimuth, view.elevation].map((angle) => (angle * Math.PI) / 180);
  const [level, z] = [
    [Math.cos(a), Math.sin(a), 0],
    [0, 0, 1],
  ];
  const rows = [
    [-Math.sin(a), Math.cos(a), 0],
    mix([Math.cos(b), -Math.sin(b)], [z, level]),
    mix([Math.cos(b), Math.sin(b)], [level, z]),
  ];
  return rows.map((row) => mix(row, view.upright));
}

const seenBy = (camera, vector) => camera.basis.map((row) => dot(row, vector));
const pixel = (camera, point) =>
  add(times(seenBy(camera, minus(point, camera.centre)), camera.scale), camera.shift);

// An item's points in the world, and the direction and normal of a slider or the ground.
function place({ kind, recipe }, values) {
  const number = ([scale, row]) => (row === null ? scale : scale * values[row]);
  const vector = (numbers) => [...numbers.map(number), 0].slice(0, 3);
  if (recipe.pose) {
    const [origin, ...axes] = recipe.pose.map(vector);
    return { points: recipe.points.map((point) => add(origin, mix(point.map(number), axes))) };
  }
  const points = recipe.points.map(vector);
  if ("size" in recipe) return { points: marker(kind, points, recipe) };
  if (!recipe.angle) return { points };
  const [angle, [across, up], along, normal] = [
    number(recipe.angle),
    recipe.plane,
    [0, 0, 0],
    [0, 0, 0],
  ];
  along[across] = normal[up] = Math.cos(angle);
  normal[across] = -(along[up] = Math.sin(angle));
  return { points, along, normal };
}

function anchorsOf(item, { points, along }, camera) {
  if (along) {
    const [here, middle] = [dot(points[0], along), dot(camera.centre, along)];
    const [far, overhang] = [
      (4 * (camera.width + camera.height)) / camera.scale,
      page.style.overhang / camera.scale,
    ];
    const [low, high] = item.travel ?? [-Infinity, Infinity];
    const ends = [Math.min(low, here) - overhang, Math.max(high, here) + overhang];
    const steps = [
      0,
      overhang,
      ...ends.map((end) => clamp(end, middle - far, middle + far) - here),
    ];
    points = steps.map((step) => add(points[0], times(along, step)));
  }
  return points.map((point) => pixel(camera, point));
}

function strokePoints({ weights, offsets, turn }, anchors) {
  const points = weights.map((row) => mix(row, anchors));
  if (!offsets) return points;
  const [dx, dy] = turn ? minus(anchors[turn[1]], anchors[turn[0]]) : [1, 0];
  const length = turn ? Math.max(Math.hypot(dx, dy), page.style.fullGlyph) : 1;
  const [x, y] = [dx / length, dy / length];
  return points.map((point, i) =>
    add(point, [offsets[i][0] * x - offsets[i][1] * y, offsets[i][0] * y + offsets[i][1] * x, 0]),
  );
}

const stroked = (strokes, anchors) =>
  strokes.map((stroke) => [stroke.pen, strokePoints(stroke, anchors)]);
const tracePen = (item) => ({ colour: item.colour, width: page.style.traceWidth });

// `traceOf(item)` gives {start, points}: the first instant that still shows, and the path from it.
function marksOf(items, values, camera, traceOf) {
  const placed = items.map((item) => {
    const world = place(item, values);
    const trace = item.kind === "trace" ? traceOf(item) : null;
    const path = trace?.points.map((point) => pixel(camera, point));
    return { item, world, anchors: anchorsOf(item, world, camera), path, start: trace?.start };
  });
  const flat = ({ item, anchors, path }) =>
    path ? [[tracePen(item), path]] : stroked(item.strokes, anchors);
  const shapes = camera.view
    ? [...inDepth(placed, camera), ...compass(camera)]
    : placed.flatMap(flat);
  return [...shapes, ...placed.flatMap(({ item, anchors }) => stroked(item.labels, anchors))];
}
