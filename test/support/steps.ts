import { step } from "stepwell";

export const approve = { action: "approve" };

/** `work(name, input, result)` is a step that notes each time that its body runs. `take()` gives and clears the notes. */
export function recorder() {
  const ran = [];
  const work = (name, input, result = `${name}(${input})`, options = {}) =>
    step(
      name,
      (context) => {
        ran.push(input === undefined ? name : `${name}:${input}`);
        return typeof result === "function" ? result(context) : result;
      },
      input === undefined ? options : { input, ...options },
    );
  return { work, take: () => ran.splice(0) };
}

/** Answers the run's only review, and waits for the run. */
export async function reply(engine, run, answer = approve) {
  if (run.reviews.length !== 1) throw new Error(`Expected one review: ${JSON.stringify(run)}`);
  await engine.answer(run.reviews[0].id, answer);
  return engine.wait(run.id);
}

/** Edits a step, and waits until the run rests. */
export async function edit(engine, run, key, value) {
  await engine.edit(run.id, key, value);
  return engine.wait(run.id, { until: "rest" });
}

export async function rerun(engine, run, key) {
  await engine.rerun(run.id, key);
  return engine.wait(run.id, { until: "rest" });
}
