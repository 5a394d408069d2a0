// Marks on a canvas, as raster.py draws them, in the reader's light or dark colours.
const SMALLEST_PENS = 0.7;
const darkMode = matchMedia("(prefers-color-scheme: dark)");
const themed = (colour) => (darkMode.matches && page.style.dark[colour]) || colour;
const rounded = (value, digits = 10) => String(Number(value.toPrecision(digits)));
const withUnit = (text, unit) => (unit ? `${text} ${unit}` : text);
const letterings = new Map(
  page.letterings.map(([key, look]) => [
    key,
    { ...look, path: look.path && new Path2D(look.path) },
  ]),
);

function toned(colour, tone) {
  const hex = themed(colour);
  if (!tone) return hex;
  const part = (at) =>
    Math.round(
      (1 - Math.abs(tone)) * parseInt(hex.slice(at, at + 2), 16) + 255 * Math.max(tone, 0),
    );
  return `rgb(${part(1)},${part(3)},${part(5)})`;
}

// Clears a canvas, at the size that it has on the page, and returns that size.
function cleared(context) {
  const { canvas } = context;
  const [width, height, density] = [
    canvas.clientWidth,
    canvas.clientHeight,
    window.devicePixelRatio || 1,
  ];
  const [columns, rows] = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== columns || canvas.height !== rows)
    [canvas.width, canvas.height] = [columns, rows];
  context.setTransform(density, 0, 0, density, 0, 0);
  context.lineJoin = context.lineCap = "round";
  context.fillStyle = themed(page.style.paper);
  context.fillRect(0, 0, width + 1, height + 1);
  return [width, height];
}

function caption(context, text, x, y, colour, align = "left") {
  context.font = `${page.style.fontSize}px sans-serif`;
  [context.fillStyle, context.textAlign, context.textBaseline] = [
    themed(colour),
    align,
    "alphabetic",
  ];
  context.fillText(text, x, y);
}

// Mathematics comes as an outline, and all else as text. Either is centred on (x, y).
function letter(context, key, x, y, colour, scale = 1) {
  const { path, text } = letterings.get(key) ?? { text: key };
  context.save();
  context.translate(x, y);
  context.scale(scale, path ? -scale : scale);
  [context.fillStyle, context.strokeStyle, context.lineWidth] = [
    themed(colour),
    themed(page.style.paper),
    3,
  ];
  context.font = `${page.style.labelSize}px sans-serif`;
  [context.textAlign, context.textBaseline] = ["center", "middle"];
  if (path) {
    context.stroke(path);
    context.fill(path);
  } else {
    context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
  }
  context.restore();
}

function drawMark(context, pen, points, middleX, middleY) {
  if (pen.text)
    return letter(context, pen.text, middleX + points[0][0], middleY - points[0][1], pen.colour);
  context.fillStyle = toned(pen.colour, pen.tone);
  if (pen.width || pen.fill) {
    context.beginPath();
    for (const [x, y] of points) context.lineTo(middleX + x, middleY - y);
  }
  if (pen.fill) {
    context.closePath();
    context.globalAlpha = pen.fill;
    context.fill();
    context.globalAlpha = 1;
  }
  if (pen.width) {
    [context.strokeStyle, context.lineWidth] = [toned(pen.colour, pen.line_tone), pen.width];
    context.stroke();
  }
  for (const [x, y] of pen.dot > 0 ? points : []) {
    context.beginPath();
    context.arc(middleX + x, middleY - y, pen.dot, 0, 2 * Math.PI);
    context.fill();
  }
}

// The least of 1, 2 and 5 times a power of ten that is at least this.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10, 20].map((digit) => digit * power).find((step) => step >= least);
}

// Each grid line's pixel, from the left or the bottom, and its label.
function gridLines({ centre, scale, gridStep }, axis, side) {
  const edge = centre[axis] - side / 2 / scale;
  const values = range(clamp(Math.ceil(side / scale / gridStep), 0, 200)).map(
    (k) => (Math.ceil(edge / gridStep) + k) * gridStep,
  );
  return values.map((value) => [Math.floor((value - edge) * scale), rounded(value)]);
}

// The film's camera, zoomed to suit the canvas, the view and how far the motion reaches.
function cameraFor(width, height, centre, reach, view) {
  const [made, basis] = [page.film.camera, basisOf(view)];
  const extent = (rows, halves, axis) => dot(rows[axis].map(Math.abs), halves);
  const room = (axis, side, madeSide) => {
    const grown = extent(basis, reach, axis) - extent(basisOf(made.view), made.reach, axis);
    return side / (madeSide + 2 * made.scale * Math.max(grown, 0));
  };
  const zoom = Math.min(room(0, width, made.width), room(1, height, made.height));
  const scale = made.scale * zoom;
  const gridStep = roundStep(
    Math.max(made.width, made.height) / made.scale / 8 / Math.min(zoom, 1),
  );
  return {
    width,
    height,
    centre,
    reach,
    view,
    basis,
    scale,
    gridStep,
    zoom,
    shift: times(made.shift, zoom),
  };
}

function drawScene(context, { values, centre, reach, view, traceOf, clock }) {
  const [[width, height], { fontSize, faint, ink, grid }] = [cleared(context), page.style];
  if (!width || !height) return;
  const camera = cameraFor(width, height, centre, reach, view);
  const [columns, rows] = view
    ? [[], []]
    : [gridLines(camera, 0, width), gridLines(camera, 1, height)];
  context.fillStyle = themed(grid);
  for (const [x] of columns) context.fillRect(x, 0, 1, height);
  for (const [y] of rows) context.fillRect(0, height - 1 - y, width, 1);
  // Pens and labels shrink with the picture, while they stay legible.
  const k = clamp(camera.zoom, SMALLEST_PENS, 1);
  const lens = {
    ...camera,
    width: width / k,
    height: height / k,
    scale: camera.scale / k,
    shift: times(camera.shift, 1 / k),
  };
  context.save();
  context.scale(k, k);
  for (const [pen, points] of marksOf(page.film.items, values, lens, traceOf)) {
    drawMark(context, pen, points, lens.width / 2, lens.height / 2);
  }
  context.restore();
  caption(context, clock, width - 6, 4 + fontSize, ink, "right");
  if (view || page.film.lengthUnit) {
    const note = withUnit(`grid ${rounded(camera.gridStep)}`, page.film.lengthUnit);
    caption(context, note, width - 6, view ? height - 6 : 8 + 2 * fontSize, faint, "right");
  }
  for (const [x, label] of columns) {
    if (x + 3 + context.measureText(label).width <= width)
      caption(context, label, x + 3, height - 4, faint);
  }
  for (const [y, label] of rows)
    if (y > 2 * fontSize && y < height - fontSize - 2)
      caption(context, label, 3, height - y - 4, faint);
}
