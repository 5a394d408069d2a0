// The live camera. It starts as the trial run left it, and gives way to keep everything in view.
const EASING = 0.02; // of the way that a following camera goes in each sample
const SHRINKING = 0.0005; // of the way back to its usual reach, likewise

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

// The camera's `centre` and `reach`, `samples` later, when the scene has these values.
function followed({ centre, reach }, values, samples) {
  const { items, camera } = page.film;
  const points = items.flatMap((item) => (item.kind === "ground" ? [] : outline(item, values)));
  if (!points.length || !points.flat().every(Number.isFinite)) return { centre, reach };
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
  const towards = (from, to, rate) => to + (from - to) * (1 - rate) ** samples;
  const halves = range(3).map((axis) =>
    Math.max((high[axis] - low[axis]) / 2, towards(reach[axis], camera.reach[axis], SHRINKING)),
  );
  const aimed = range(3).map((axis) => {
    const easing = camera.follows[axis] ? EASING : 0;
    const eased = towards(centre[axis], (low[axis] + high[axis]) / 2, easing);
    return clamp(eased, high[axis] - halves[axis], low[axis] + halves[axis]);
  });
  return { centre: aimed, reach: halves };
}
