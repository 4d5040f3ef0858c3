/** Puts an engine together from a project's settings. */

import { Services } from "../door/services.js";
import { Engine } from "../engine/index.js";
import { messageOf } from "../errors.js";
import { evaluateOn, tallyOf } from "../evaluation/index.js";
import { toNodes } from "../nodes/index.js";
import { unconfirmedIn } from "../store/restores.js";
import { Store } from "../store/store.js";
import { removeAbandonedFolders } from "../system/temporary-folders.js";
import type { Config } from "./config.js";
import { warningsOf } from "./database.js";
import { folderRulesOf } from "./folder-rules.js";
import { followRenames } from "./follow-renames.js";
import { readSchedules, startSchedules, type WithTargets } from "./schedules.js";

export async function openEngine(project: WithTargets, db: string, settings: Config): Promise<Engine> {
  const stateFolder = db === ":memory:" ? undefined : () => project.stateFolder();
  const services = new Services(settings, {
    dir: project.root,
    stateFolder,
    dispatch: toNodes,
    folderRules: folderRulesOf(project),
  });
  const { work = true } = settings;
  const timetables = work === true ? await readSchedules(project, settings.schedules) : [];
  let stopSchedules = (): void => {};
  const store = await Store.open(db);
  try {
    await followRenames(project, store);
    const notices = Boolean(settings.webhooks?.length || settings.email);
    const engine = new Engine(store, {
      ...settings,
      notices,
      services,
      scrub: services.scrub,
      maskFor: services.maskFor,
      beforeDelete: () => removeAbandonedFolders().then(services.beforeDelete),
      pins: async (own) => (await import("./pins.js")).pinsOf(project, own as Engine),
      evaluate: evaluateOn,
      judgementsOf: tallyOf,
      onClose: () => {
        stopSchedules();
        return services.close();
      },
    });
    const { restored } = work ? await unconfirmedIn(store.documents) : {};
    for (const warning of warningsOf({ restored })) project.notice(warning);
    await services.attach(engine).begin();
    stopSchedules = startSchedules(
      engine,
      timetables,
      settings.onError ?? ((error) => project.notice(messageOf(error))),
    );
    return engine;
  } catch (error) {
    await store.close();
    throw error;
  }
}
