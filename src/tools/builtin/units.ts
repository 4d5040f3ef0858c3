/** Units and their exact sizes, as the SI brochure and NIST Handbook 44 define them. */
import { StepwellError } from "../../errors.js";

export interface Unit {
  symbol: string;
  dimension: string;
  /** In the dimension's base unit. */
  size: number;
  /** For a temperature, the reading at which water freezes. */
  freezing?: number;
}

/** The symbol, then other spellings. Plurals, "metre" and the forms of squares, cubes and rates are derived. */
type Row = readonly [names: string, size: number, freezing?: number];

const INCH = 0.0254;
const POUND = 0.45359237;
const GALLON = 231 * INCH ** 3;
const IMPERIAL_GALLON = 4.54609e-3;
const DAY = 86_400;

const LENGTHS: Row[] = [
  ["nm, nanometer", 1e-9],
  ["µm, μm, um, micrometer, micron", 1e-6],
  ["mm, millimeter", 1e-3],
  ["cm, centimeter", 0.01],
  ["dm, decimeter", 0.1],
  ["m, meter", 1],
  ["km, kilometer", 1000],
  ["in, inch, inches", INCH],
  ["ft, foot, feet", 0.3048],
  ["yd, yard", 0.9144],
  ["mi, mile", 1609.344],
  ["nmi, nautical mile", 1852],
  ["au, astronomical unit", 149_597_870_700],
  ["ly, light year", 9_460_730_472_580_800],
];

const TIMES: Row[] = [
  ["ns, nanosecond", 1e-9],
  ["µs, μs, us, microsecond", 1e-6],
  ["ms, millisecond", 1e-3],
  ["s, sec, second", 1],
  ["min, minute", 60],
  ["h, hr, hour", 3600],
  ["d, day", DAY],
  ["wk, week", 7 * DAY],
  ["yr, year", 365.25 * DAY],
];

const DATA = ["kilo", "mega", "giga", "tera", "peta"].flatMap((prefix, index): Row[] => {
  const letter = prefix.charAt(0).toUpperCase();
  const symbols = (suffix: string): string => (index === 0 ? `k${suffix}, K${suffix}` : letter + suffix);
  const [decimal, binary] = [1000 ** (index + 1), 1024 ** (index + 1)];
  return [
    [`${symbols("B")}, ${prefix}byte`, decimal],
    [`${symbols("b")}, ${letter}bit, ${prefix}bit`, decimal / 8],
    [`${letter}iB, ${prefix.slice(0, 2)}bibyte`, binary],
    [`${letter}ib, ${letter}ibit, ${prefix.slice(0, 2)}bibit`, binary / 8],
  ];
});

const ROWS: Record<string, Row[]> = {
  length: LENGTHS,
  mass: [
    ["µg, μg, ug, mcg, microgram", 1e-9],
    ["mg, milligram", 1e-6],
    ["g, gram", 1e-3],
    ["kg, kilogram, kilo", 1],
    ["t, tonne, metric ton", 1000],
    ["oz, ounce", POUND / 16],
    ["lb, pound", POUND],
    ["st, stone", 14 * POUND],
    ["short ton, us ton", 2000 * POUND],
    ["long ton, imperial ton", 2240 * POUND],
  ],
  temperature: [
    ["°C, C, ℃, degC, celsius, centigrade", 1, 0],
    ["°F, F, ℉, degF, fahrenheit", 5 / 9, 32],
    ["K, kelvin", 1, 273.15],
    ["°R, R, degR, rankine", 5 / 9, 491.67],
  ],
  volume: [
    ["mL, ml, cc, milliliter", 1e-6],
    ["cL, cl, centiliter", 1e-5],
    ["dL, dl, deciliter", 1e-4],
    ["L, l, liter", 1e-3],
    ["tsp, teaspoon", GALLON / 768],
    ["tbsp, tablespoon", GALLON / 256],
    ["fl oz, floz, fluid ounce", GALLON / 128],
    ["cup", GALLON / 16],
    ["pt, pint", GALLON / 8],
    ["qt, quart", GALLON / 4],
    ["gal, gallon, us gallon", GALLON],
    ["imp fl oz, imperial fluid ounce", IMPERIAL_GALLON / 160],
    ["imp pt, imperial pint", IMPERIAL_GALLON / 8],
    ["imp gal, imperial gallon", IMPERIAL_GALLON],
  ],
  time: TIMES,
  speed: [
    ["km/h, kph, kmh", 1 / 3.6],
    ["mph", 0.44704],
    ["kn, kt, knot", 1852 / 3600],
  ],
  area: [
    ["ha, hectare", 10_000],
    ["ac, acre", 4046.8564224],
  ],
  energy: [
    ["J, joule", 1],
    ["kJ, kilojoule", 1e3],
    ["MJ, megajoule", 1e6],
    ["GJ, gigajoule", 1e9],
    ["cal, calorie", 4.184],
    ["kcal, Cal, kilocalorie", 4184],
    ["Wh, watt hour", 3600],
    ["kWh, kilowatt hour", 3.6e6],
    ["MWh, megawatt hour", 3.6e9],
    ["BTU, Btu", 1055.05585262],
    ["eV, electronvolt", 1.602176634e-19],
  ],
  data: [["b, bit", 1 / 8], ["B, byte", 1], ...DATA],
};

const UNCLEAR: Record<string, string> = {
  ton: 'Say "tonne", "short ton" or "long ton".',
  month: "Months differ in length. Use days or weeks.",
};

/** Case is all that tells these from units that are not in the table: megametres, millijoules and the like. */
const CASE_MATTERS = /^(Mm|Mg|Ms|ML|Ml|mJ|mWh|mwh|mj|NM|Nm|kN)$/;

const exact = new Map<string, Unit>();
const loose = new Map<string, Set<Unit>>();
for (const [dimension, rows] of Object.entries(ROWS))
  for (const [list, size, freezing] of rows) {
    const names = list.split(", ");
    const unit: Unit = { symbol: names[0] as string, dimension, size, freezing };
    for (const name of names) {
      exact.set(name, unit);
      loose.set(name.toLowerCase(), (loose.get(name.toLowerCase()) ?? new Set()).add(unit));
    }
  }

export const DIMENSIONS = Object.keys(ROWS);

/** Throws where the name is unknown, or could be two units. */
export function unitOf(given: string): Unit {
  const name = given
    .normalize("NFKC")
    .replace(/[\s_-]+/g, " ")
    .replace(/(met|lit)re/gi, "$1er")
    .trim()
    .replace(/^(degrees?|deg) |\.$/gi, "");
  const unit = simple(name) ?? derived(name);
  if (unit) return unit;
  const hint =
    UNCLEAR[name.toLowerCase().replace(/s$/, "")] ??
    `Give a unit of ${DIMENSIONS.join(", ")}, such as km, lb, celsius, gal, h, m/s, ft2, kWh or MiB.`;
  throw refusal(`"${given}" is not a known unit. ${hint}`);
}

function simple(name: string): Unit | undefined {
  const known = exact.get(name);
  if (known || CASE_MATTERS.test(name)) return known;
  const lower = name.toLowerCase();
  const singular = lower.length > 2 && !lower.endsWith("ss") ? lower.replace(/s$/, "") : lower;
  const [first, second] = loose.get(lower) ?? loose.get(singular) ?? [];
  if (first && second) throw refusal(`"${name}" could be ${first.symbol} or ${second.symbol}. Write one of those.`);
  return first;
}

function derived(name: string): Unit | undefined {
  const of = (part: string | undefined, dimension: string): Unit | undefined => {
    const unit = part === undefined ? undefined : simple(part.trim());
    return unit?.dimension === dimension ? unit : undefined;
  };
  const square = of(/^(?:square |sq\.? ?)(.+)$/i.exec(name)?.[1] ?? /^(.+?)\^?[2²]$/.exec(name)?.[1], "length");
  if (square) return { symbol: `${square.symbol}²`, dimension: "area", size: square.size ** 2 };
  const cube = of(/^(?:cubic |cu\.? )(.+)$/i.exec(name)?.[1] ?? /^(.+?)\^?[3³]$/.exec(name)?.[1], "length");
  if (cube) return { symbol: `${cube.symbol}³`, dimension: "volume", size: cube.size ** 3 };
  const [above, below, more] = name.split(/\/| per /i);
  const [length, time] = [of(above, "length"), of(below, "time")];
  if (!length || !time || more !== undefined) return undefined;
  return { symbol: `${length.symbol}/${time.symbol}`, dimension: "speed", size: length.size / time.size };
}

export function convert(value: number, from: Unit, to: Unit): number {
  if (from.dimension !== to.dimension)
    throw refusal(
      `${from.symbol} measures ${from.dimension} and ${to.symbol} measures ${to.dimension}, so one cannot be converted to the other.`,
    );
  const base = (value - (from.freezing ?? 0)) * from.size;
  const isTemperature = from.freezing !== undefined;
  if (isTemperature && base < -273.15 - 1e-9) throw refusal(`${value} ${from.symbol} is below absolute zero.`);
  const result = base / to.size + (to.freezing ?? 0);
  if (!Number.isFinite(result)) throw refusal(`${value} ${from.symbol} is too large to give in ${to.symbol}.`);
  // The last digits are the noise of binary arithmetic: 12 inches must come out as 1 foot.
  if (isTemperature) return Number(result.toFixed(10)) + 0;
  const round = Number(result.toPrecision(12));
  const isNoise = !Number.isSafeInteger(result) && Math.abs(round - result) <= Math.abs(result) * 4 * Number.EPSILON;
  return isNoise ? round : result;
}

function refusal(message: string): StepwellError {
  return new StepwellError("bad_input", message, { retryable: false });
}
