// Graphs over time, one above the other. Each is a list of curves:
// {label, colour, dashes, t, values}.
const GRAPH_MARGINS = { left: 48, right: 12, bottom: 22 };
const LEGEND = { line: 17, sample: 20, gap: 10, scale: 0.85 };
const READOUT_STEPS = 200; // a readout tells at least this many of its curve's levels apart
const LEVEL = 1e-6; // of a curve's size: less change than this is the solver's error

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

// Round values, at most about this many, each with its text.
function ticks(from, to, count) {
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  const step = roundStep((high - low) / count);
  if (!step) return [];
  const first = Math.ceil(low / step);
  return range(clamp(Math.floor(high / step) - first + 1, 0, 50))
    .map((k) => (first + k) * step)
    .map((value) => [value, tickText(value, step)]);
}

const widest = (context, texts) =>
  Math.max(0, ...texts.map((text) => context.measureText(text).width));
const tickWidth = (context, found) =>
  widest(
    context,
    found.map(([, text]) => text),
  );

// Between the samples on either side. Time may run backwards.
function valueAt({ t, values }, time) {
  const way = Math.sign(t.at(-1) - t[0]);
  let [before, after] = [0, t.length - 1];
  while (after - before > 1) {
    const middle = (before + after) >> 1;
    if (way * (t[middle] - time) <= 0) before = middle;
    else after = middle;
  }
  const part = clamp((time - t[before]) / (t[after] - t[before]) || 0, 0, 1);
  return part ? (1 - part) * values[before] + part * values[after] : values[before];
}

function takePen(context, { colour, dashes }) {
  [context.lineWidth, context.lineCap] = [1.4, "butt"];
  context.strokeStyle = context.fillStyle = legible(colour);
  context.setLineDash(dashes.map((length) => length * context.lineWidth));
}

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

// A curve's entry in its legend. The room for its value is that of the longest that it may take.
function legendEntry(context, curve, time) {
  const [{ text, width }, [low, high]] = [letterings.get(curve.label), limitsOf([curve])];
  const { labelSize, fontSize } = page.style;
  const name = LEGEND.scale * (width ?? (widest(context, [text]) * labelSize) / fontSize);
  const step = (high - low) / READOUT_STEPS;
  const decimals = Math.max(0, -exponent(step));
  const longest = [low, high].map((end) => (decimals > 6 ? "-0.000000e-0" : end.toFixed(decimals)));
  const whole = LEGEND.sample + name + 5 + widest(context, longest);
  return { curve, name, whole, value: tickText(valueAt(curve, time), step) };
}

function drawEntry(context, { curve, name, value }, x, y) {
  context.save();
  takePen(context, curve);
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x + LEGEND.sample - 4, y);
  context.stroke();
  context.restore();
  letter(context, curve.label, x + LEGEND.sample + name / 2, y, curve.colour, LEGEND.scale);
  caption(context, value, x + LEGEND.sample + name + 5, y + 4, page.style.ink);
}

// Each curve's pen, its label and its value at `time`, as far as they fit. Returns their height.
function drawLegend(context, curves, time, { left, right, top, room }) {
  let [x, bottom] = [left, top + LEGEND.line];
  for (const curve of curves) {
    const entry = legendEntry(context, curve, time);
    if (x > left && x + entry.whole > right) {
      if (bottom + LEGEND.line > top + room) {
        caption(context, "…", right, bottom - 3, page.style.faint, "right");
        break;
      }
      [x, bottom] = [left, bottom + LEGEND.line];
    }
    drawEntry(context, entry, x, bottom - 0.4 * LEGEND.line);
    x += entry.whole + LEGEND.gap;
  }
  return bottom + 3 - top;
}

// Where a graph is low, it labels only as many levels as stay apart.
function drawLevels(context, levels, toY, { left, top, across, tall }) {
  const { fontSize, faint, grid } = page.style;
  let last = Infinity;
  for (const [level, text] of levels) {
    context.fillStyle = themed(grid);
    context.fillRect(left, Math.floor(toY(level)), across, 1);
    const baseline = clamp(toY(level) + 4, top + fontSize - 3, top + tall);
    if (last - baseline < fontSize) continue;
    caption(context, text, left - 5, baseline, faint, "right");
    last = baseline;
  }
}

// With a `reading`, that alone stands under the pointer.
function drawTimeAxis(context, instants, toX, reading, width, y) {
  const half = (text) => widest(context, [text]) / 2;
  if (reading) {
    const [time, text] = reading;
    const x = clamp(toX(time), half(text), width - half(text));
    return caption(context, text, x, y, page.style.ink, "center");
  }
  const name = page.timeUnit ? `t (${page.timeUnit})` : "t";
  caption(context, name, 4, y, page.style.faint);
  for (const [t, text] of instants) {
    if (toX(t) - half(text) > 8 + 2 * half(name) && toX(t) + half(text) <= width)
      caption(context, text, toX(t), y, page.style.faint, "center");
  }
}

// The legends read the values at `now`, or under the pointer, which is at the pixel `pointed`.
function drawGraphs(context, graphs, from, to, now, pointed) {
  const [[width, height], { right, bottom }] = [cleared(context), GRAPH_MARGINS];
  const [each, limits] = [(height - bottom) / graphs.length, graphs.map(limitsOf)];
  const room = each - LEGEND.line;
  const levels = limits.map((ends) => ticks(...ends, Math.max(clamp(room / 14, 2, 5), room / 36)));
  // The margin grows in steps, so that the graphs keep still while their ticks change.
  const labels = 12 * Math.ceil(tickWidth(context, levels.flat()) / 12);
  const left = Math.max(GRAPH_MARGINS.left, labels + 8);
  const across = width - left - right;
  if (!graphs.length || room <= 3 || across <= 0) return;
  const toX = (t) => left + (across * (t - from)) / (to - from || 1);
  const spacing = Math.max(48, tickWidth(context, ticks(from, to, across / 48)) + 16);
  const instants = ticks(from, to, Math.max(2, across / spacing));
  const [isRead, pixel] = [pointed !== null, (to - from) / across];
  const time = isRead ? from + pixel * (clamp(pointed, left, toX(now)) - left) : now;
  graphs.forEach((curves, index) => {
    const legend = { left: 6, right: width - 2, top: index * each, room: each / 2 };
    const top = index * each + drawLegend(context, curves, time, legend);
    const [tall, [low, high]] = [(index + 1) * each - top, limits[index]];
    const toY = (value) => top + (tall * (high - value)) / (high - low);
    context.fillStyle = themed(page.style.grid);
    for (const [t] of instants) context.fillRect(Math.floor(toX(t)), top, 1, tall);
    drawLevels(context, levels[index], toY, { left, top, across, tall });
    context.fillStyle = themed(page.style.faint);
    if (isRead) context.fillRect(toX(time) - 0.5, top, 1, tall);
    context.save();
    context.beginPath();
    context.rect(left, top, across + 4, tall);
    context.clip();
    for (const curve of curves) {
      takePen(context, curve);
      drawCurve(context, curve, toX, toY, toX(now) + 1e-6);
    }
    context.restore();
  });
  const reading = isRead && [time, instant(tickText(time, Math.abs(pixel) || 1))];
  drawTimeAxis(context, instants, toX, reading, width, height - 7);
}
