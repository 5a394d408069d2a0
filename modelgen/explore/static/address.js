// The moved sliders' values in the page's address, as in page.html#e=0.3&g=1.62.
const ADDRESS_DELAY = 250; // ms after the last change, since browsers limit how often it may change
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

let addressTimer;

// Anyone can write an address. Only a slider's name with a number counts, within its range.
function readAddress() {
  clearTimeout(addressTimer);
  const given = new URLSearchParams(location.hash.slice(1));
  setDefaults();
  for (const slider of sliders) {
    const text = (given.get(slider.name) ?? "").replaceAll(" ", "+"); // as in 1e+3
    if (DECIMAL.test(text)) setSlider(slider, Number(text));
  }
}

function writeAddress() {
  if (["about:", "data:"].includes(location.protocol)) return; // a notebook's frame has none
  const moved = sliders.filter(({ moved }) => moved).map(({ name, value }) => [name, value]);
  const address = new URL(location);
  address.hash = new URLSearchParams(moved);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address), ADDRESS_DELAY);
}
