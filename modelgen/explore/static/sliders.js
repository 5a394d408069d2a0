// The sliders' rows: a name, a box to type its value in, a unit, and a range to drag.
const DRAG_STEPS = 200; // a drag gives round values, and at least this many
const KEY_STEPS = 100; // presses of an arrow key, from one end to the other
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const sliders = page.sliders.map((slider) => ({ ...slider, moved: false }));
const rows = new Map(); // by slider

// Only a number as Python writes it counts, since "1,5" could mean either of two.
const numberIn = (text) => (DECIMAL.test(text.trim()) ? Number(text) : NaN);

// A value beyond the range widens it.
function setSlider(slider, value) {
  const [low, high] = [Math.min(slider.low, value), Math.max(slider.high, value)];
  Object.assign(slider, { value, low, high, is_own: false, moved: true });
}

function setDefaults() {
  sliders.forEach((slider, i) => Object.assign(slider, page.sliders[i], { moved: false }));
}

// Only for a change of value: it replaces whatever is half typed in the box.
function showSlider(slider) {
  const { box, track } = rows.get(slider);
  box.value = rounded(slider.value, slider.moved ? 15 : 6);
  Object.assign(track, { min: slider.low, max: slider.high, value: slider.value });
}

// `started` has each slider's value as the run started.
function showHints(started) {
  for (const [slider, { hint }] of rows)
    hint.hidden = !slider.waits || slider.value === started.get(slider);
}

function draggedTo(value, { low, high }) {
  const isEnd = [low, high].some((end) => rounded(end) === rounded(value));
  return clamp(isEnd ? value : Number(tickText(value, (high - low) / DRAG_STEPS)), low, high);
}

// Firefox's own step would be 1, whatever the range.
function nudge(slider, event, move) {
  const [arrow, { value, low, high }] = [ARROWS[event.key], slider];
  if (!arrow || event.altKey || event.metaKey) return;
  event.preventDefault();
  move(slider, draggedTo(value + ((arrow[0] - arrow[1]) * (high - low)) / KEY_STEPS, slider));
}

// `move(slider, value)` hears of each change. The value is NaN if a box holds no number.
function makeSliders(move) {
  for (const slider of sliders) {
    const row = element("row").content.firstElementChild.cloneNode(true);
    const [name, box, unit, track, hint] = row.querySelectorAll("span, input, small, em");
    name.textContent = track.ariaLabel = slider.is_start ? `${slider.name}(0)` : slider.name;
    unit.textContent = slider.unit;
    track.name = slider.name;
    track.oninput = () => move(slider, draggedTo(track.valueAsNumber, slider));
    track.onkeydown = (event) => nudge(slider, event, move);
    box.onchange = () => move(slider, numberIn(box.value));
    rows.set(slider, { name, box, unit, track, hint });
    element("sliders").append(row);
  }
  alignColumns();
}

function alignColumns() {
  const { fontSize, fontFamily } = getComputedStyle(element("sliders"));
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `${fontSize} ${fontFamily}`;
  for (const part of ["name", "unit"]) {
    const texts = [...rows.values()].map((row) => row[part].textContent);
    const width = (1.03 * widest(ruler, texts)) / parseFloat(fontSize);
    element("sliders").style.setProperty(`--${part}`, `${width}rem`);
  }
}
