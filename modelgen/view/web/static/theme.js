// Colours in the reader's light or dark theme. Those that the user gave are the same in both.
const LEAST_CONTRAST = 0.2; // of the way from black to white: less is lost against the paper
const darkMode = matchMedia("(prefers-color-scheme: dark)");
const themed = (colour) => (darkMode.matches && page.style.dark[colour]) || colour;
const isGiven = (colour) => colour.length > 7; // as colours.py writes it
const channels = (colour) => [1, 3, 5].map((at) => parseInt(themed(colour).slice(at, at + 2), 16));
const brightness = (colour) => dot(channels(colour), [0.299, 0.587, 0.114]) / 255;

const isLost = (colour) =>
  isGiven(colour) && Math.abs(brightness(colour) - brightness(page.style.paper)) < LEAST_CONTRAST;
// For text and curves, which are too thin to take an outline.
const legible = (colour) => themed(isLost(colour) ? page.style.faint : colour);

function toned(colour, tone) {
  if (!tone) return themed(colour);
  const mixed = (part) => Math.round((1 - Math.abs(tone)) * part + 255 * Math.max(tone, 0));
  return `rgb(${channels(colour).map(mixed)})`;
}
