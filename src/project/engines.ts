/** Puts an engine together from a project's settings. */
import { Engine } from "../engine/engine.js";
import { Services } from "../policy/services.js";
import { Store } from "../store/store.js";
import type { Config } from "./config.js";
import type { Project } from "./project.js";

export async function openEngine(project: Project, db: string, settings: Config): Promise<Engine> {
  const services = new Services(settings, { dir: project.root });
  const store = await Store.open(db);
  try {
    const notices = Boolean(settings.webhooks?.length);
    const engine = new Engine(store, {
      ...settings,
      notices,
      services,
      scrub: services.scrub,
      onClose: services.close,
    });
    return await services.attach(engine).begin();
  } catch (error) {
    await store.close();
    throw error;
  }
}
