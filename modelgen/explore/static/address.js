// The moved sliders' values in the page's address, as in page.html#e=0.3&g=1.62.
const ADDRESS_DELAY = 250; // ms after the last change, since browsers limit how often it may change

let addressTimer;

// Anyone can write an address. Returns its parts that are not a slider's name with a number.
function readAddress() {
  clearTimeout(addressTimer);
  setDefaults();
  const ignored = [];
  for (const [name, text] of new URLSearchParams(location.hash.slice(1))) {
    const slider = sliders.find((each) => each.name === name);
    const value = numberIn(text.replaceAll(" ", "+")); // as in 1e+3
    if (slider && Number.isFinite(value)) setSlider(slider, value);
    else ignored.push(`${name}=${text}`);
  }
  return ignored;
}

function writeAddress() {
  if (["about:", "data:"].includes(location.protocol)) return; // a notebook's frame has none
  const moved = sliders.filter(({ moved }) => moved).map(({ name, value }) => [name, value]);
  const address = new URL(location);
  address.hash = new URLSearchParams(moved);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address), ADDRESS_DELAY);
}
