// Runs a random program through the SDK, or through a plain stand-in for it that has no journal.
import { createHash } from "node:crypto";

export const mix = (text) => createHash("sha256").update(text).digest("hex").slice(0, 6);

/** Versions of the code differ in the arguments of some steps, and in whether a payment needs an approval. */
export const hasApprovals = (version) => version % 2 === 1;
const saltOf = ({ salt }, version) => (salt === 0 ? "" : `~${salt === 1 ? version % 3 : Math.floor(version / 3)}`);

/**
 * Every part takes a text and gives a text. `at` names a part together with the loop items around it, and `id` that
 * with its arguments. With `inChildren`, the parts that the program marks are child runs.
 */
export function interpreter(api, world, version, inChildren) {
  const think = (name, at, id, result) =>
    api.step(name, () => world.think(id, result), { input: { at, id }, ...api.pure });
  const save = (name, at, text) => api.step(name, () => world.save(at, text), { input: { at, text } });
  const charge = (name, at, id) => api.step(name, () => world.charge(id), { input: { at, id }, once: true });
  const list = async (name, at) => [...new Set(await think(`${name}.list`, `${at}.list`, `${at}.list|`, "ab"))];
  const children = new Map();
  const childOf = (name, body) => {
    if (!children.has(name)) children.set(name, api.workflow(name, body));
    return children.get(name);
  };
  /** The body must use only its argument, since a child's code is found again by its name. */
  const maybeChild = (isMarked, name, given, body, key = given.at) =>
    isMarked && inChildren ? childOf(name, body)(given, key ? { key } : {}) : body(given);

  const LEAVES = {
    step: ({ name, at, id }) => think(name, at, id, mix(id)),
    coarse: ({ name, at, id }) => think(name, at, id, String(mix(id) < "8")),
    constant: async ({ name, at, value }) => mix(value + (await think(name, at, `${at}|`, at))),
    hidden: ({ name, at, value }) => api.step(name, () => world.look(at, mix(at + value)), { key: at }),
    save: async ({ name, at, id, value }) => (await save(name, at, id)) ?? value,
    review: async ({ name, at, id }) => (await api.review(name, { at, id, text: id })).text,
    signal: async ({ at, value }) => mix(value + (await api.waitFor(at, { key: at }))),
    charge: async ({ name, at, id, value }) => (await charge(name, at, id)) ?? value,
    async lateCharge({ name, at, id, value, variant }) {
      const options = { input: { at, id }, once: true, timeoutMs: 1 };
      const charging = api.step(name, () => world.chargeLate(id), options);
      await (variant < 2 ? charging.catch(() => {}) : charging);
      return value;
    },
    /** The same payment, whatever its note says. */
    async notedCharge({ name, at, id, value }) {
      await api.step(name, () => world.charge(`${at}|`), { input: { at, id: `${at}|`, note: id }, once: true });
      return value;
    },
    /** The time-out is caught outside the child, whose input has more in it than the payment uses. */
    lostCharge({ name, at, id, value, child }) {
      const pay = (given) => {
        const input = { at: given.at, id: `${given.at}|` };
        return api.step(name, () => world.chargeLate(input.id), { input, once: true, timeoutMs: 1 });
      };
      return maybeChild(child, `${name}.payer`, { at, id }, pay).then(
        () => value,
        () => value,
      );
    },
    flaky: ({ name, at, id }) => api.step(name, () => world.reach(id), { input: { at, id } }),
    agent: ({ name, at, id, variant }) => api.agent(name, { at, id, tool: variant < 2 ? "lookup" : "refund" }),
    async race({ name, at, id }) {
      const members = {
        late: () => api.sleep(3_600_000),
        work: () => think(name, at, id, mix(id)),
        veto: () => api.review(name, { at, id: `veto ${id}` }),
      };
      return (await api.race(members)).value;
    },
    deadline: ({ name, at, id }) => Promise.race([think(name, at, id, mix(id)), api.sleep(3_600_000)]),
    async lostWait({ name, at, id }) {
      const first = await Promise.race([api.waitFor(at, { key: "lost" }), think(name, at, id, mix(id))]);
      return mix(first + (await api.waitFor(at, { key: at })));
    },
  };

  const INNER = {
    async sequence({ part, parts, value }) {
      let last = value;
      for (const index of parts.keys()) last = await part(index, last);
      return last;
    },
    parallel: async ({ part, parts, value }) =>
      mix(
        String(
          await api.parallel(
            parts.map((_, index) => () => part(index, value)),
            { limit: 2 },
          ),
        ),
      ),
    all: async ({ part, parts, value }) => mix(String(await Promise.all(parts.map((_, index) => part(index, value))))),
    pipeline: async ({ name, at, part, value }) =>
      mix(
        String(
          await api.pipeline(await list(name, at), (item) => part(0, value + item, item), { key: (item) => item }),
        ),
      ),
    async loop({ name, at, part, value }) {
      const results = [];
      for (const item of await list(name, at)) results.push(await part(0, value + item, item));
      return mix(String(results));
    },
    /** Its children have no keys. */
    async bareLoop({ name, at, parts, value, child }) {
      const results = [];
      const body = (given) => bare({ ...parts[0], salt: 0 }, `${name}.0`, given.at, "");
      for (const item of await list(name, at))
        results.push(await maybeChild(child, `${name}.item`, { at: `${at}${item}.bare` }, body, ""));
      return mix(value + results);
    },
    /** In both forms, a child without a key for each signer. Its waits have none either. */
    async signatures({ name, at, value }) {
      const results = [];
      const collect = childOf(`${name}.collect`, async (who) => [
        await api.waitFor("signed", undefined, who.at),
        await api.waitFor("dated", undefined, who.at),
      ]);
      for (const item of new Set(`${await think(`${name}.signers`, `${at}.signers`, `${at}.signers|`, "a")}`))
        results.push(await collect({ at: `${at}${item}` }));
      return mix(value + results);
    },
    async goal({ part, value }) {
      let round = 0;
      return (
        await api.goal(
          (last) => part(0, last ?? value, `r${round++}`),
          (text) => mix(text) < "8",
          { maxIters: 2 },
        )
      ).value;
    },
    /** Writes a file, and later reads it without saying so. */
    async file({ name, at, part, value, child }) {
      await maybeChild(child & 1, `${name}.writer`, { at, value }, async (given) =>
        save(
          `${name}.save`,
          given.at,
          await think(`${name}.text`, `${given.at}.text`, `${given.at}.text|${given.value}`, "a"),
        ),
      );
      const between = await part(0, "");
      const read = (given) => api.step(`${name}.read`, () => world.read(given.at), { key: given.at });
      return mix(between + (await maybeChild(child & 2, `${name}.reader`, { at }, read)));
    },
    /** A payment that some versions put an approval before. */
    async guard({ name, at, id, value, child }) {
      const ask = async (given) => (await api.ask(`${name}.ok`, { input: given })).action;
      if (hasApprovals(version) && (await maybeChild(child === 1, `${name}.asker`, { at, id }, ask)) === "reject")
        return `no ${value}`;
      await maybeChild(child === 2, `${name}.payer`, { at, id }, (given) => charge(`${name}.pay`, given.at, given.id));
      return value;
    },
  };

  function bare(node, name, at, value) {
    const part = (index, given, item = "") =>
      run(node.parts[index], `${name}.${index}`, `${at}${item}.${index}`, given);
    const id = `${at}|${mix(value)}${saltOf(node, version)}`;
    return (LEAVES[node.type] ?? INNER[node.type])({ ...node, name, at, id, value, part });
  }

  function run(node, name, at, value) {
    return maybeChild(node.child === 3, `${name}.child`, { at, value }, (given) =>
      bare(node, name, given.at, given.value),
    );
  }

  return async (parts) => {
    const value = await bare({ type: "sequence", parts, salt: 0 }, "n", "n", "");
    await think("result", "result", `result|${value}`, value);
    await api.waitFor("end", { key: "end" });
    return value;
  };
}
