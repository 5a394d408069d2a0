// The points of an angle, a force or a torque, in the world. This follows markers.py.
const normalised = (vector) => times(vector, 1 / (norm(vector) || 1));

function squareTo(direction) {
  const axis = Math.abs(direction[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0];
  return normalised(minus(axis, times(direction, dot(axis, direction))));
}

function arcPoints(centre, radius, x, y, first, sweep) {
  const { arc, headTurn } = page.style.markers;
  const along = range(arc).map((k) => (sweep * k) / (arc - 1));
  const at = (angle) =>
    add(centre, times(mix([Math.cos(first + angle), Math.sin(first + angle)], [x, y]), radius));
  return [centre, ...[...along, sweep - clamp(sweep, -headTurn, headTurn)].map(at)];
}

function anglePoints([vertex, ...rays], { size, sense, planar }) {
  const { rounding } = page.style.markers;
  const [start, end] = rays.map((point) => normalised(minus(point, vertex)));
  const rest = minus(end, times(start, dot(start, end)));
  const inSpace = norm(rest) < rounding ? squareTo(start) : normalised(rest);
  const across = planar ? cross([0, 0, 1], start) : inSpace;
  let sweep = Math.atan2(dot(across, end), dot(start, end));
  if (sense * sweep < -rounding) sweep += sense * 2 * Math.PI;
  return arcPoints(vertex, size, start, across, 0, sweep);
}

function marker(kind, given, recipe) {
  if (kind === "angle") return anglePoints(given, recipe);
  const { fullSweep, leastSeen, shortest, longest } = page.style.markers;
  const [[centre, vector], { size, largest }] = [given, recipe];
  const [direction, amount] = [normalised(vector), norm(vector)];
  const share = largest ? amount / largest : Math.sign(amount);
  const part = clamp(share, shortest * Math.min(share / leastSeen, 1), longest);
  if (kind === "force") return [centre, add(centre, times(direction, size * part))];
  const [start, sweep] = [squareTo(direction), fullSweep * part];
  return arcPoints(centre, amount && size, start, cross(direction, start), -sweep / 2, sweep);
}
