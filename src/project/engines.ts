/** Puts an engine together from a project's settings. */
import { Engine } from "../engine/engine.js";
import { Store } from "../store/store.js";
import type { Config } from "./config.js";
import type { Project } from "./project.js";

export async function openEngine(_project: Project, db: string, settings: Config): Promise<Engine> {
  const store = await Store.open(db);
  try {
    return await new Engine(store, settings).begin();
  } catch (error) {
    await store.close();
    throw error;
  }
}
