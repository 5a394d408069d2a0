// The 3-D view: floors, shadows, shaded solids, and which hides which. It follows solids.py.
const EDGE_ON = 1e-3;
const SQUARE = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];
const ring = (count) =>
  range(count).map((i) => [
    Math.cos((2 * Math.PI * i) / count),
    Math.sin((2 * Math.PI * i) / count),
  ]);
const [RING, COARSE_RING, RIM] = [ring(96), ring(48), ring(24)];
const flattened = (point, [origin, , , normal]) =>
  minus(point, times(normal, dot(minus(point, origin), normal)));

// Of a box, or of the cylinder within it.
function faces(anchors, towards, isRound) {
  const axes = halfAxes(anchors);
  const placed = (out, corners) => [
    times(out, 1 / Math.max(norm(out), 1e-9)),
    corners.map((corner) => add(anchors[0], corner)),
  ];
  const rim = isRound ? RIM.map((way) => mix(way, axes.slice(0, 2))) : [];
  const sides = rim.flatMap((a, i) => {
    const b = rim[(i + 1) % rim.length];
    const corners = [minus(a, axes[2]), minus(b, axes[2]), add(b, axes[2]), add(a, axes[2])];
    return dot(add(a, b), towards) > EDGE_ON ? [placed(add(a, b), corners)] : [];
  });
  const flats = (isRound ? [2] : range(3)).map((i) => {
    const out = times(axes[i], dot(axes[i], towards) > -EDGE_ON ? 1 : -1);
    const square = () => SQUARE.map((corner) => mix(corner, [axes[(i + 1) % 3], axes[(i + 2) % 3]]));
    return placed(
      out,
      (isRound ? rim : square()).map((corner) => add(out, corner)),
    );
  });
  return [...sides, ...flats];
}

function box({ colour, hollow, recipe }, anchors, side) {
  return faces(anchors, [0, 0, side], recipe.round).map(([normal, corners]) => {
    if (hollow) return [{ colour, width: side > 0 ? 1.3 : 0.7, fill: page.style.glass }, corners];
    const tone = Math.round(12 * dot(normal, page.style.light)) / 24 + 0.05;
    const edge = recipe.round && corners.length === SQUARE.length ? tone : -0.35;
    return [{ colour, width: 1, fill: 1, tone, line_tone: edge }, corners];
  });
}

function sphere({ colour, hollow }, anchors, side) {
  const [centre, axes, { shades, light, glass }] = [anchors[0], halfAxes(anchors), page.style];
  const radius = norm(axes[0]);
  const count = Math.floor(clamp(radius / 2, ...shades)) || 0;
  const disc = (part) => [
    { colour, dot: radius * (1 - part ** 1.5), tone: 0.7 * part - 0.25, is_shading: part > 0 },
    [add(centre, times(light, 0.62 * part ** 1.5 * radius))],
  ];
  const rim = () => [
    { colour, width: side > 0 ? 1.3 : 0, fill: glass },
    RING.map(([x, y]) => add(centre, [radius * x, radius * y, 0])),
  ];
  const arcs = axes.map((u, i) => {
    const v = axes[(i + 2) % 3];
    const angles = range(17).map(
      (k) => Math.atan2(side * v[2], side * u[2]) + Math.PI * (k / 16 - 0.5),
    );
    const pen = { colour, width: hollow ? 0.5 : 0.8, line_tone: hollow ? 0 : -0.4 };
    return [
      pen,
      angles.map((angle) => add(centre, mix([Math.cos(angle), Math.sin(angle)], [u, v]))),
    ];
  });
  return [...(hollow ? [rim()] : range(count).map((k) => disc(k / count))), ...arcs];
}

const SOLIDS = { box, sphere };

function shadow({ item, anchors }, floor) {
  const [colour, flat] = [page.style.shadow, (point) => flattened(point, floor)];
  const pen = { colour, width: 1, fill: 1 };
  if (item.hollow || IN_FRONT.includes(item.kind)) return [];
  if (item.kind === "box")
    return faces(anchors, floor[3], item.recipe.round).map(([, all]) => [pen, all.map(flat)]);
  if (item.kind === "sphere") {
    const [centre, radius] = [flat(anchors[0]), norm(minus(anchors[1], anchors[0]))];
    return [[pen, COARSE_RING.map((way) => add(centre, times(mix(way, floor.slice(1)), radius)))]];
  }
  const cast = stroked(
    item.strokes.filter((stroke) => !stroke.offsets),
    anchors.map(flat),
  );
  return cast.map(([own, points]) => [{ ...own, colour, tone: 0, line_tone: 0 }, points]);
}

function floorMarks({ item, world: { points, along, normal } }, camera, casting) {
  const [axes, step, widest] = [
    [along, cross(normal, along)],
    camera.gridStep,
    Math.max(...camera.reach) || 1,
  ];
  const middle = flattened(camera.centre, [points[0], ...axes, normal]);
  const halves = axes.map(
    (axis) =>
      Math.max(dot(axis.map(Math.abs), camera.reach), widest / 3) + page.style.floorMargin * widest,
  );
  const [origin, spans] = [pixel(camera, middle), axes.map((axis) => seenBy(camera, axis))];
  const at = (place) => add(origin, times(mix(place, spans), camera.scale));
  const pen = {
    colour: item.colour,
    fill: casting ? 1 : 0.5,
    tone: item.colour === page.style.floor ? 0 : 0.7,
  };
  const marks = [[pen, SQUARE.map(([a, b]) => at([a * halves[0], b * halves[1]]))]];
  for (const each of casting ?? [])
    marks.push(...shadow(each, [origin, ...spans, cross(...spans)]));
  for (const axis of [0, 1]) {
    const here = dot(middle, axes[axis]);
    const [first, last] = [
      Math.ceil((here - halves[axis]) / step),
      Math.floor((here + halves[axis]) / step),
    ];
    for (const line of range(clamp(last - first + 1, 0, 200))) {
      const end = (sign) => [(first + line) * step - here, sign * halves[1 - axis]];
      marks.push([
        { colour: page.style.floorLines, width: 1 },
        [-1, 1].map((sign) => at(axis ? end(sign).reverse() : end(sign))),
      ]);
    }
  }
  return marks;
}

function around(marks, points) {
  const centre = times(points.reduce(add), 1 / points.length);
  return { marks, centre, radius: Math.max(...points.map((point) => norm(minus(point, centre)))) };
}

// Where a rod leaves the solid that holds one end of it. Otherwise, that end.
function emerging(end, other, { item, anchors }) {
  const axes = halfAxes(anchors);
  const own = (vector) => axes.map((axis) => dot(axis, vector) / Math.max(dot(axis, axis), 1e-18));
  const [start, along] = [own(minus(end, anchors[0])), own(minus(other, end))];
  const size = item.kind === "box" ? (point) => Math.max(...point.map(Math.abs)) : norm;
  if (size(start) >= 1 || size(add(start, along)) <= 1) return end;
  const [a, b] = [dot(along, along), dot(start, along)];
  const exits = along.map(
    (step, i) => (1 - start[i] * Math.sign(step)) / Math.max(Math.abs(step), 1e-18),
  );
  const part =
    item.kind === "box"
      ? Math.min(...exits)
      : (Math.sqrt(b * b + a * (1 - dot(start, start))) - b) / a;
  return add(end, times(minus(other, end), part));
}

function withRodsCut(placed) {
  const bodies = placed.filter(({ item }) => item.kind in SOLIDS && !item.hollow);
  const cut = ([a, b], body) => [emerging(a, b, body), emerging(b, a, body)];
  return placed.map((each) =>
    each.item.kind === "rod" ? { ...each, anchors: bodies.reduce(cut, each.anchors) } : each,
  );
}

function piecesOf({ item, anchors, path, start }) {
  if (path) {
    const [pieces, length] = [[], Math.ceil(page.film.trailLength / page.style.tracePieces)];
    for (let first = -(start % length); first < path.length - 1; first += length) {
      const part = path.slice(Math.max(first, 0), first + length + 1);
      pieces.push(around([[tracePen(item), part]], part));
    }
    return pieces;
  }
  if (item.kind in SOLIDS && !item.hollow) {
    const [axes, isBox] = [halfAxes(anchors), item.kind === "box"];
    const marks = SOLIDS[item.kind](item, anchors, 1);
    return [
      {
        marks,
        centre: anchors[0],
        radius: norm(isBox ? axes.map(norm) : axes[0]),
        axes: isBox ? axes : null,
      },
    ];
  }
  if (!item.strokes.length || IN_FRONT.includes(item.kind)) return [];
  return [
    around(
      stroked(item.strokes, anchors),
      ["circle", "slider"].includes(item.kind) ? [anchors[0]] : anchors,
    ),
  ];
}

// By the depth of their centres, except that a box's faces decide what is in front of it.
function backToFront(pieces) {
  pieces.sort((a, b) => a.centre[2] - b.centre[2]);
  const behind = pieces.map(() => []);
  pieces.forEach(({ centre, radius, axes }, index) => {
    if (!axes) return;
    const halves = axes.map(norm);
    const normals = axes.map((axis, i) => times(axis, 1 / Math.max(halves[i], 1e-9)));
    pieces.forEach((piece, other) => {
      const offset = minus(piece.centre, centre);
      const yields = !piece.axes || piece.radius < radius * (1 + 1e-9 * Math.sign(other - index));
      if (!yields || Math.hypot(offset[0], offset[1]) >= piece.radius + radius) return;
      const heights = normals.map((normal) => dot(normal, offset));
      const gaps = heights.map((height, i) => Math.abs(height) - halves[i]);
      const face = gaps.indexOf(Math.max(...gaps));
      if (gaps[face] > 0 && heights[face] * normals[face][2] > 0) behind[other].push(index);
      else behind[index].push(other);
    });
  });
  const [order, seen] = [[], new Set()];
  const visit = (index) => {
    if (seen.has(index)) return;
    seen.add(index);
    behind[index].forEach(visit);
    order.push(pieces[index]);
  };
  pieces.forEach((_, index) => visit(index));
  return order;
}

function inDepth(placed, camera) {
  const grounds = placed.filter(({ item }) => item.kind === "ground");
  const walls = (side) =>
    placed.flatMap(({ item, anchors }) =>
      item.hollow ? SOLIDS[item.kind](item, anchors, side) : [],
    );
  return [
    ...grounds.flatMap((ground, index) => floorMarks(ground, camera, index ? null : placed)),
    ...walls(-1),
    ...backToFront(withRodsCut(placed).flatMap(piecesOf)).flatMap((piece) => piece.marks),
    ...walls(1),
    ...placed.flatMap(({ item, anchors }) =>
      IN_FRONT.includes(item.kind) ? stroked(item.strokes, anchors) : [],
    ),
  ];
}

function compass({ width, height, basis }) {
  const [inset, length] = page.style.compass;
  const corner = [inset - width / 2, inset - height / 2, 0];
  return page.style.axes.flatMap((colour, i) => {
    const axis = [basis[0][i], basis[1][i], 0];
    const line = [{ colour, width: 1.5 }, [corner, add(corner, times(axis, length))]];
    const name = [{ colour, text: "xyz"[i] }, [add(corner, times(axis, length + 8 / norm(axis)))]];
    return norm(axis) > 0.2 ? [line, name] : [line];
  });
}
