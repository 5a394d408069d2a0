// Plays `film`, which player.py writes. It draws what raster.py draws.
const unpack = (text, Type) =>
  new Type(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
const times = unpack(film.times, Float64Array);
const centres = unpack(film.centres, Float64Array);
for (const trail of film.trails) trail.path = unpack(trail.path, Float64Array);
for (const stroke of film.strokes) stroke.anchors = unpack(stroke.anchors, Float32Array);

const [canvas, button, slider, speed] = ["canvas", "button", "input", "select"].map((tag) =>
  document.querySelector(tag),
);
const { width, height, scale, style, fontSize } = film;
const density = Math.ceil(window.devicePixelRatio || 1);
canvas.width = width * density;
canvas.height = height * density;
canvas.style.width = width + "px";
slider.max = times.length - 1;
const context = canvas.getContext("2d");
context.scale(density, density);
context.lineJoin = context.lineCap = "round";
context.font = fontSize + "px sans-serif";

function pairs(numbers, from, to) {
  const points = [];
  for (let i = from; i < to; i++) points.push([numbers[2 * i], numbers[2 * i + 1]]);
  return points;
}

function strokePoints({ anchors, weights }, frame) {
  const count = anchors.length / 2 / times.length;
  const own = pairs(anchors, frame * count, (frame + 1) * count);
  const mix = (row, axis) => row.reduce((sum, weight, i) => sum + weight * own[i][axis], 0);
  return weights ? weights.map((row) => [mix(row, 0), mix(row, 1)]) : own;
}

// Points are in pixels from the picture's centre, y upwards.
function draw(pen, points) {
  const placed = points.map(([x, y]) => [width / 2 + x, height / 2 - y]);
  context.strokeStyle = context.fillStyle = pen.colour;
  context.beginPath();
  for (const [x, y] of placed) context.lineTo(x, y);
  if (pen.fill) {
    context.closePath();
    context.globalAlpha = pen.fill;
    context.fill();
    context.globalAlpha = 1;
  }
  if (pen.width) {
    context.lineWidth = pen.width;
    context.stroke();
  }
  for (const [x, y] of pen.dot ? placed : []) {
    context.beginPath();
    context.arc(x, y, pen.dot, 0, 2 * Math.PI);
    context.fill();
  }
}

// Each grid line's pixel, from the left or the bottom, and its label.
function grid(centre, side) {
  const edge = centre - side / 2 / scale;
  const first = Math.ceil(edge / film.gridStep);
  return Array.from({ length: Math.ceil(side / scale / film.gridStep) }, (_, k) => {
    const value = (first + k) * film.gridStep;
    return [Math.floor((value - edge) * scale), Number(value.toPrecision(10))];
  });
}

function show(frame) {
  const [[cx, cy]] = pairs(centres, frame, frame + 1);
  const [columns, rows] = [grid(cx, width), grid(cy, height)];
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  context.fillStyle = style.grid;
  for (const [x] of columns) context.fillRect(x, 0, 1, height);
  for (const [y] of rows) context.fillRect(0, height - 1 - y, width, 1);

  const end = frame * film.substeps + 1;
  for (const { pen, path } of film.trails) {
    const recent = pairs(path, Math.max(0, end - film.trailLength), end);
    draw(pen, recent.map(([x, y]) => [(x - cx) * scale, (y - cy) * scale]));
  }
  for (const stroke of film.strokes) draw(stroke.pen, strokePoints(stroke, frame));

  context.fillStyle = style.faint;
  context.textAlign = "left";
  for (const [x, label] of columns) {
    if (x + 3 + context.measureText(label).width <= width) context.fillText(label, x + 3, height - 4);
  }
  for (const [y, label] of rows) if (y > 2 * fontSize) context.fillText(label, 3, height - y - 4);
  context.fillStyle = style.ink;
  context.textAlign = "right";
  const clock = "t = " + times[frame].toFixed(film.decimals) + film.speedLabel;
  context.fillText(clock, width - 6, 4 + fontSize);
  slider.value = frame;
}

let position = 0; // in frames
let playing = true;
let lastTick = null;

function setPlaying(state) {
  playing = state;
  button.textContent = playing ? "Pause" : "Play";
}

function tick(now) {
  if (playing && lastTick !== null) {
    const shown = Math.floor(position);
    position = (position + ((now - lastTick) / 1000) * film.fps * speed.value) % times.length;
    if (Math.floor(position) !== shown) show(Math.floor(position));
  }
  lastTick = now;
  requestAnimationFrame(tick);
}

button.onclick = () => setPlaying(!playing);
slider.oninput = () => {
  setPlaying(false);
  position = Number(slider.value);
  show(position);
};
show(0);
requestAnimationFrame(tick);
