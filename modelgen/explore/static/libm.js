// The C mathematics that the engine and the kernels import. The link fails on a name not listed.
const { sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh } = Math;
const { exp, expm1, log, log2, log10, log1p, cbrt, hypot, abs, sign, sqrt, floor } = Math;
const real = new Float64Array(1);
const bits = new BigInt64Array(real.buffer);

// The Maclaurin series in its form of positive terms, which does not cancel.
function erfNearZero(x) {
  let [term, sum] = [x, x];
  for (let n = 1; abs(term) > 1e-17 * abs(sum); n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / sqrt(Math.PI)) * exp(-x * x) * sum;
}

// Laplace's continued fraction, for x from 1.5 up.
function erfcFarOut(x) {
  let tail = x;
  for (let n = 120; n > 0; n--) tail = x + n / 2 / tail;
  return exp(-x * x) / sqrt(Math.PI) / tail;
}

function nextafter(from, to) {
  if (from === to || Number.isNaN(from) || Number.isNaN(to)) return from === to ? to : NaN;
  if (from === 0) return sign(to) * Number.MIN_VALUE;
  real[0] = from;
  bits[0] += from < to === from > 0 ? 1n : -1n;
  return real[0];
}

// By Dekker's exact product. Kernels use it for a product's rounding error, which it gives exactly.
function fma(a, b, c) {
  const high = (x) => 134217729 * x - (134217729 * x - x);
  const [product, ah, bh] = [a * b, high(a), high(b)];
  const error = ah * bh - product + ah * (b - bh) + (a - ah) * bh + (a - ah) * (b - bh);
  return product + c + (Number.isFinite(error) ? error : 0);
}

const ldexp = (x, power) => x * 2 ** (power >> 1) * 2 ** (power - (power >> 1));
const ilogb = (x) => floor(log2(abs(x))) - (2 ** floor(log2(abs(x))) > abs(x));
const stored = (method, at, value) => new DataView(engine.memory.buffer)[method](at, value, true);

function frexp(x, at) {
  const power = x && Number.isFinite(x) ? ilogb(x) + 1 : 0;
  stored("setInt32", at, power);
  return ldexp(x, -power);
}

const libm = {
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  exp,
  expm1,
  log,
  log2,
  log10,
  log1p,
  cbrt,
  hypot,
  nextafter,
  fma,
  ldexp,
  ilogb,
  frexp,
  scalbn: ldexp,
  exp2: (x) => 2 ** x,
  exp10: (x) => 10 ** x,
  pow: (x, y) => (x === 1 ? 1 : x ** y),
  fmod: (x, y) => x % y,
  round: (x) => sign(x) * Math.round(abs(x)),
  fmin: (x, y) => (x < y || Number.isNaN(y) ? x : y),
  fmax: (x, y) => (x > y || Number.isNaN(y) ? x : y),
  sincos: (x, sine, cosine) => (
    stored("setFloat64", sine, sin(x)),
    stored("setFloat64", cosine, cos(x))
  ),
  erf: (x) => (abs(x) < 1.5 ? erfNearZero(x) : sign(x) * (1 - erfcFarOut(abs(x)))),
  erfc: (x) => (abs(x) < 1.5 ? 1 - erfNearZero(x) : x > 0 ? erfcFarOut(x) : 2 - erfcFarOut(-x)),
};
