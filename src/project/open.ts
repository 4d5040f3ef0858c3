/** `open`: an engine with the project's settings. */
import type { Engine } from "../engine/engine.js";
import type { Config } from "./config.js";
import { openEngine } from "./engines.js";
import { Project } from "./project.js";

export { type Config, defineConfig, type Schedule } from "./config.js";

/** The options come first, then the environment and `.env`, then `stepwell.config.ts`. Only the options say what to work. */
export async function open(options: Config = {}): Promise<Engine> {
  const project = await Project.load({ options });
  const { workflows, schedules, work } = options;
  return openEngine(project, project.prepareDb(true), { ...project.settings, workflows, schedules, work });
}
