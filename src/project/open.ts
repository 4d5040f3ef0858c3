/** `open`: an engine with the project's settings. */
import { Engine } from "../engine/engine.js";
import type { EngineSettings } from "../engine/options.js";
import { Store } from "../store/store.js";

export interface Config extends EngineSettings {
  /** A file or a `postgres://` URL. */
  db?: string | undefined;
}

export async function open(config: Config = {}): Promise<Engine> {
  const store = await Store.open(config.db ?? process.env.STEPWELL_DB ?? ".stepwell/runs.db");
  try {
    return await new Engine(store, config).begin();
  } catch (error) {
    await store.close();
    throw error;
  }
}
