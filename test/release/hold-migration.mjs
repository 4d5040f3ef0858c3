// Loaded before the command. It stops the process for good at one point of the migration, and prints "held".
import { writeSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const POINTS = {
  "after the tables have changed": /INSERT INTO stepwell_identity/,
  "before the commit": /COMMIT$/,
};
const point = POINTS[process.env.HOLD];
let hasBegun = false;

function hold() {
  writeSync(1, "held\n");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

function around(sql, send) {
  hasBegun ||= sql.includes("ALTER TABLE");
  if (hasBegun && point?.test(sql)) hold();
  const result = send();
  if (!hasBegun || !sql.endsWith("COMMIT")) return result;
  return result instanceof Promise ? result.then(hold) : hold();
}

if (process.env.STEPWELL_DB.startsWith("postgres")) {
  const { prototype } = require("pg").Client;
  const { query } = prototype;
  prototype.query = function (first, ...rest) {
    if (!first.callback) return query.call(this, first, ...rest);
    const send = () => new Promise((answered) => query.call(this, first).once("end", answered));
    around(first.text, send);
    return first;
  };
} else {
  const library = process.getBuiltinModule("node:sqlite") ?? require("@photostructure/sqlite");
  const { DatabaseSync } = library;
  class Watched {
    #db;

    constructor(path) {
      this.#db = new DatabaseSync(path);
    }

    exec(sql) {
      // With so small a cache, the transaction's pages reach the disk before its commit, as in a large database.
      if (sql.includes("ALTER TABLE")) this.#db.exec("PRAGMA cache_size = 1");
      return around(sql, () => this.#db.exec(sql));
    }

    prepare(sql) {
      const statement = this.#db.prepare(sql);
      return {
        all: (...params) => around(sql, () => statement.all(...params)),
        run: (...params) => around(sql, () => statement.run(...params)),
      };
    }
  }
  const { getBuiltinModule } = process;
  process.getBuiltinModule = (name) => (name === "node:sqlite" ? { DatabaseSync: Watched } : getBuiltinModule(name));
}
