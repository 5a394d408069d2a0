// Graphs over time, one above the other. A graph is a list of curves: {label, dashes, t, values}.
const GRAPH_MARGINS = { left: 52, right: 12, legend: 20, bottom: 22 };
const LEVEL = 1e-6; // of a curve's size: less change than this is the solver's error
const LEGEND_SCALE = 0.8;

function limitsOf(curves) {
  let [low, high] = [Infinity, -Infinity];
  for (const { values } of curves) {
    for (let i = 0; i < values.length; i++) {
      if (values[i] < low && values[i] > -Infinity) low = values[i];
      if (values[i] > high && values[i] < Infinity) high = values[i];
    }
  }
  if (low > high) return [-1, 1];
  const size = Math.max(-low, high);
  const margin = high - low > LEVEL * size ? 0.06 * (high - low) : 0.05 * size || 1;
  return [low - margin, high + margin];
}

function ticks(from, to, count) {
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  const step = roundStep((high - low) / count);
  if (!step) return [];
  const first = Math.ceil(low / step);
  return range(clamp(Math.floor(high / step) - first + 1, 0, 50)).map((k) => (first + k) * step);
}

const tickText = (value) =>
  value && Math.abs(Math.log10(Math.abs(value)) - 1) > 4
    ? Number(value.toPrecision(6)).toExponential()
    : rounded(value, 8);

// Keeps the extremes in each pixel, so that fast motion shows as its envelope.
function drawCurve(context, { t, values }, toX, toY, lastX) {
  let end = null;
  context.beginPath();
  for (let i = 0; i < t.length && toX(t[i]) <= lastX;) {
    const first = values[i],
      x = toX(t[i]),
      edge = Math.min(Math.floor(x) + 1, lastX);
    let low = first,
      high = first;
    for (i++; i < t.length && toX(t[i]) <= edge; i++) {
      if (values[i] < low) low = values[i];
      if (values[i] > high) high = values[i];
    }
    const last = values[i - 1];
    end = [toX(t[i - 1]), toY(last)];
    context.lineTo(x, toY(first));
    if (high - low > Math.abs(last - first)) {
      context.lineTo(x, toY(low));
      context.lineTo(x, toY(high));
    }
    context.lineTo(end[0], end[1]);
  }
  context.stroke();
  if (!end) return;
  context.beginPath();
  context.arc(...end, 2.5, 0, 2 * Math.PI);
  context.fill();
}

function drawLegend(context, curves, x, y, right) {
  for (const [index, { label }] of curves.entries()) {
    const [colour, width] = [
      page.style.colours[index % page.style.colours.length],
      LEGEND_SCALE * letterings.get(label).width,
    ];
    if (index && x + width > right - 12) return caption(context, "…", x, y + 3, page.style.faint);
    letter(context, label, x + width / 2, y, colour, LEGEND_SCALE);
    x += width + 14;
  }
}

function drawGraphs(context, graphs, from, to, now) {
  const [[width, height], { left, right, legend, bottom }, { faint, grid, colours }] = [
    cleared(context),
    GRAPH_MARGINS,
    page.style,
  ];
  const [each, across] = [(height - bottom) / graphs.length, width - left - right];
  if (each <= legend || across <= 0) return;
  const toX = (t) => left + (across * (t - from)) / (to - from || 1);
  const instants = ticks(from, to, Math.max(2, across / 48));
  graphs.forEach((curves, index) => {
    const [top, tall, [low, high]] = [index * each + legend, each - legend, limitsOf(curves)];
    const toY = (value) => top + (tall * (high - value)) / (high - low);
    const levels = ticks(low, high, Math.max(Math.min(5, tall / 12), tall / 30));
    context.fillStyle = themed(grid);
    for (const t of instants) context.fillRect(Math.floor(toX(t)), top, 1, tall);
    for (const level of levels) context.fillRect(left, Math.floor(toY(level)), across, 1);
    for (const level of levels)
      caption(context, tickText(level), left - 5, toY(level) + 4, faint, "right");
    drawLegend(context, curves, left, top - legend / 2 + 1, width);
    context.save();
    context.beginPath();
    context.rect(left, top, across + 4, tall);
    context.clip();
    [context.lineWidth, context.lineCap] = [1.3, "butt"];
    curves.forEach((curve, k) => {
      context.strokeStyle = context.fillStyle = themed(colours[k % colours.length]);
      context.setLineDash(curve.dashes.map((length) => length * context.lineWidth));
      drawCurve(context, curve, toX, toY, toX(now) + 1e-6);
    });
    context.restore();
  });
  for (const t of instants) caption(context, tickText(t), toX(t), height - 7, faint, "center");
  caption(context, page.timeUnit ? `t (${page.timeUnit})` : "t", 8, height - 7, faint);
}
