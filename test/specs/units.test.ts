import Quantity from "js-quantities";
import { expect, test } from "vitest";
import { convert, unitOf } from "../../src/tools/builtin/units.js";

const converted = (value, from, to) => convert(value, unitOf(from), unitOf(to));

test.each([
  [100, "celsius", "fahrenheit", 212],
  [98.6, "°F", "C", 37],
  [32, "degrees Fahrenheit", "c", 0],
  [0, "K", "F", -459.67],
  [12, "inches", "feet", 1],
  [5, "Kilometres", "METERS", 5000],
  [1, "lbs", "oz", 16],
  [1, "gal", "L", 3.785411784],
  [1, "cup", "tbsp", 16],
  [1, "cubic metre", "litres", 1000],
  [90, "mins", "hours", 1.5],
  [36, "kilometers_per_hour", "m/s", 10],
  [1, "acre", "sq ft", 43_560],
  [1, "km²", "ha", 100],
  [1, "kWh", "MJ", 3.6],
  [1, "ｍｍ", "µm", 1000],
  [1, "Cal", "cal", 1000],
  [1, "GiB", "bytes", 1_073_741_824],
  [1, "MB", "Mb", 8],
  [1, "PiB", "B", 2 ** 50],
])("%d %s in %s is exactly %d", (value, from, to, expected) => {
  expect(converted(value, from, to)).toBe(expected);
});

test.each([
  ["km", "kg", "km measures length and kg measures mass"],
  ["mb", "B", '"mb" could be MB or Mb'],
  ["Mm", "m", "not a known unit"],
  ["mJ", "J", "not a known unit"],
  ["tons", "kg", 'Say "tonne", "short ton" or "long ton"'],
  ["months", "days", "Months differ in length"],
  ["constructor", "m", "not a known unit"],
  ["K", "C", "below absolute zero"],
])("-1 %s in %s is refused", (from, to, message) => {
  expect(() => converted(-1, from, to)).toThrow(message);
});

test("converting there and back gives the value again", () => {
  expect(converted(converted(1, "m", "ft"), "ft", "m")).toBe(1);
  expect(converted(converted(70.5, "kg", "lb"), "lb", "kg")).toBe(70.5);
});

test("the sizes agree with an independent library, to the digits that it keeps", () => {
  const groups = {
    m: "nm um mm cm dm km in ft yd mi nmi AU ly",
    kg: "ug mg g tonne oz lb stone short-ton",
    L: "mL cL dL tsp tbsp floz cup pint qt gal m^3 ft^3",
    s: "ns us ms min h d wk",
    "m/s": "kph mph knot ft/s",
    "m^2": "hectare acre ft^2 in^2",
    J: "kJ MJ GJ cal kcal Wh kWh MWh BTU eV",
    B: "b kB MB GB TB kb Mb KiB MiB GiB TiB",
  };
  for (const [base, units] of Object.entries(groups))
    for (const unit of units.split(" "))
      expect(converted(1, unit, base) / Quantity(1, unit).to(base).scalar, unit).toBeCloseTo(1, 4);
});
