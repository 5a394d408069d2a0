// Marks on a canvas, as raster.py draws them, in the reader's light or dark colours.
const [SMALLEST_PENS, LARGEST_PENS] = [0.7, 1.4];
const USUAL_REM = 15; // pixels: where page.css makes text larger, all on a canvas grows with it
const OUTLINE = 0.8; // pixels, around what would be lost against the paper
const GROWN_MARGIN = 1.2; // times the room that a motion beyond the film's needs
const rounded = (value, digits = 10) => String(Number(value.toPrecision(digits)));
const withUnit = (text, unit) => (unit ? `${text} ${unit}` : text);
const instant = (time) => withUnit(`t = ${time}`, page.timeUnit);
const letterings = new Map(
  page.letterings.map(([key, look]) => [
    key,
    { ...look, path: look.path && new Path2D(look.path) },
  ]),
);

const magnification = (canvas) => parseFloat(getComputedStyle(canvas).fontSize) / USUAL_REM;

// Clears a canvas, at the size that it has on the page, and returns that size in its own pixels.
function cleared(context) {
  const { canvas } = context;
  const [unit, density] = [magnification(canvas), window.devicePixelRatio || 1];
  const [width, height] = [canvas.clientWidth / unit, canvas.clientHeight / unit];
  const [columns, rows] = [width, height].map((side) => Math.round(side * unit * density));
  if (canvas.width !== columns || canvas.height !== rows)
    [canvas.width, canvas.height] = [columns, rows];
  context.setTransform(unit * density, 0, 0, unit * density, 0, 0);
  context.font = `${page.style.fontSize}px sans-serif`;
  context.lineJoin = context.lineCap = "round";
  context.fillStyle = themed(page.style.paper);
  context.fillRect(0, 0, width + 1, height + 1);
  return [width, height];
}

function caption(context, text, x, y, colour, align = "left") {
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
    legible(colour),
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

function paint(context, pen, points, middleX, middleY) {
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

function drawMark(context, pen, points, middleX, middleY) {
  if (pen.text)
    return letter(context, pen.text, middleX + points[0][0], middleY - points[0][1], pen.colour);
  if (isLost(pen.colour) && !pen.is_shading) {
    const [width, dot] = [pen.width && pen.width + 2 * OUTLINE, pen.dot && pen.dot + OUTLINE];
    const outline = { colour: page.style.faint, width: width || (pen.fill && 2 * OUTLINE), dot };
    const closed = pen.fill ? [...points, points[0]] : points;
    paint(context, outline, closed, middleX, middleY);
  }
  paint(context, pen, points, middleX, middleY);
}

// The least of 1, 2 and 5 times a power of ten that is at least this.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10, 20].map((digit) => digit * power).find((step) => step >= least);
}

const exponent = (value) => Math.floor(Math.log10(Math.abs(value)) + 1e-9);

// A number with the digits that tell it from another a `step` away.
function tickText(value, step) {
  if (!Number.isFinite(value)) return String(value);
  const [last, units] = [exponent(step), Math.round(value / 10 ** exponent(step))];
  if (!units) return "0";
  const shown = Number((units * 10 ** last).toPrecision(15));
  return last > 4 || exponent(shown) < -4 ? shown.toExponential() : String(shown);
}

// Each grid line's pixel, from the left or the bottom, and its label.
function gridLines({ centre, scale, gridStep }, axis, side) {
  const edge = centre[axis] - side / 2 / scale;
  const values = range(clamp(Math.ceil(side / scale / gridStep), 0, 200)).map(
    (k) => (Math.ceil(edge / gridStep) + k) * gridStep,
  );
  return values.map((value) => [Math.floor((value - edge) * scale), tickText(value, gridStep)]);
}

// The film's camera, fitted to the canvas, the view and how far the motion reaches. The reader's
// `zoom` and `pan` come on top. The latter is a length in the world, to the right and upwards.
function cameraFor(width, height, { centre, reach, view, zoom, pan }) {
  const [made, basis] = [page.film.camera, basisOf(view)];
  const extent = (rows, halves, axis) => dot(rows[axis].map(Math.abs), halves);
  const room = (axis, side, madeSide) => {
    const grown = extent(basis, reach, axis) - extent(basisOf(made.view), made.reach, axis);
    return side / (madeSide + 2 * made.scale * GROWN_MARGIN * Math.max(grown, 0));
  };
  const fit = Math.min(room(0, width, made.width), room(1, height, made.height));
  const scale = made.scale * fit * zoom;
  // A floor has the same lines however close it is. A flat picture's grid gets finer.
  const closeness = Math.min(fit, 1) * (view ? 1 : zoom);
  return {
    width,
    height,
    centre: view ? centre : minus(centre, pan),
    reach,
    view,
    basis,
    scale,
    gridStep: roundStep(Math.max(made.width, made.height) / made.scale / 8 / closeness),
    fit,
    shift: add(times(made.shift, fit * zoom), times(pan, view ? scale : 0)),
  };
}

// Returns the page's pixels for a unit of length.
function drawScene(context, { values, traceOf, ...aim }) {
  const [[width, height], { fontSize, faint, grid }] = [cleared(context), page.style];
  if (!width || !height) return 0;
  const [camera, { view }] = [cameraFor(width, height, aim), aim];
  const [columns, rows] = view
    ? [[], []]
    : [gridLines(camera, 0, width), gridLines(camera, 1, height)];
  context.fillStyle = themed(grid);
  for (const [x] of columns) context.fillRect(x, 0, 1, height);
  for (const [y] of rows) context.fillRect(0, height - 1 - y, width, 1);
  // Pens and labels shrink and grow with the picture, within what is legible.
  const k = clamp(camera.fit, SMALLEST_PENS, LARGEST_PENS);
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
  if (view || page.film.lengthUnit) {
    const note = withUnit(`grid ${rounded(camera.gridStep)}`, page.film.lengthUnit);
    caption(context, note, width - 6, view ? height - 6 : 4 + fontSize, faint, "right");
  }
  let free = 0; // where the last label ends
  for (const [x, label] of columns) {
    const end = x + 3 + context.measureText(label).width;
    if (x < free || end > width) continue;
    caption(context, label, x + 3, height - 4, faint);
    free = end;
  }
  for (const [y, label] of rows)
    if (y > 2 * fontSize && y < height - fontSize - 2)
      caption(context, label, 3, height - y - 4, faint);
  return camera.scale * magnification(context.canvas);
}
