/** What steps find in `run.services`: the project's models, tools and profiles, and the door to them. */

import { resolve } from "node:path";
import type { Engine, RunContext, RunInfo, RunMask } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import { Models } from "../models/models.js";
import type { ModelSettings } from "../models/settings.js";
import { inheritedSecrets } from "../system/inherited-secrets.js";
import { ownSecrets } from "../system/own-secrets.js";
import type { Env } from "../system/programs.js";
import { proxySecrets } from "../system/proxies.js";
import { scrubber } from "../system/redaction.js";
import { badSetting } from "../system/rules.js";
import { Toolbox, type ToolSettings } from "../tools/toolbox.js";
import type { TypeSetting } from "../values/classes.js";
import { credentialsInUrl } from "../values/credentials.js";
import { guardOnceTools } from "./ai-once.js";
import { Door, type StandIns } from "./door.js";
import type { Dispatch } from "./guard.js";
import { Authority } from "./policies/authority.js";
import type { FolderRules } from "./policies/in-force.js";
import { runMaskFor } from "./policies/mask-labels.js";
import type { PolicySettings } from "./policies/settings.js";
import { type Profile, readProfiles } from "./profiles.js";
import { Tracing, type TracingSettings } from "./tracing.js";

export interface ServiceSettings extends ModelSettings, ToolSettings, PolicySettings {
  profiles?: Readonly<Record<string, Profile>> | undefined;
  /** Agents give their `mockOutput`, and no model is called. */
  mock?: boolean | undefined;
  tracing?: TracingSettings | undefined;
  types?: readonly TypeSetting[] | undefined;
  /** Of these three, only the secrets are read here. */
  db?: string | undefined;
  webhooks?: readonly { secret?: string | undefined }[] | undefined;
  email?: { url: string } | undefined;
}

export interface Surroundings {
  env?: Env | undefined;
  /** The project's folder. */
  dir?: string | undefined;
  /** The engine's clock, where it has been given one. */
  clock?: (() => number) | undefined;
  standIns?: StandIns | undefined;
  /** Needed only by an engine that works runs. */
  dispatch?: Dispatch | undefined;
  /** Makes the folder that keeps the signing key. Without one, the key lasts as long as the process. */
  stateFolder?: (() => string) | undefined;
  folderRules?: FolderRules | undefined;
}

export class Services {
  readonly env: Env;
  readonly dir: string;
  readonly now: () => number;
  readonly standIns: StandIns | undefined;
  readonly dispatch: Dispatch;
  readonly folderRules: FolderRules | undefined;
  readonly models: Models;
  readonly tools: Toolbox;
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly tracing: Tracing;
  readonly door: Door;
  readonly authority: Authority;
  /** Set by `attach`. */
  engine: Engine | undefined;
  #scrub: ((text: string) => string) | undefined;

  /** Throws `bad_settings` for a setting of the wrong shape. It connects to nothing. */
  constructor(
    readonly settings: ServiceSettings,
    around: Surroundings = {},
  ) {
    const { env = process.env, dir = ".", clock = Date.now, standIns, dispatch = noNodes, stateFolder } = around;
    if (![undefined, true, false].includes(settings.mock)) throw badSetting("mock", "it must be true or false.");
    this.env = env;
    this.dir = resolve(dir);
    this.now = clock;
    this.standIns = standIns;
    this.dispatch = dispatch;
    this.folderRules = around.folderRules;
    this.models = new Models(settings, env, this.dir);
    this.tools = new Toolbox(settings, this.dir, this.scrub);
    this.profiles = readProfiles(settings.profiles);
    this.tracing = new Tracing(settings.tracing);
    this.door = new Door(this);
    this.authority = new Authority(this, stateFolder);
    guardOnceTools();
  }

  /** All that must never reach the journal: the keys of models and tools, and Stepwell's own. */
  secrets(): string[] {
    const { db = "", webhooks = [], email } = this.settings;
    const own = [
      ...ownSecrets(this.env),
      ...proxySecrets(this.env),
      ...credentialsInUrl(db),
      ...credentialsInUrl(email?.url ?? ""),
      ...webhooks.flatMap(({ secret = "" }) => (secret.length < 8 ? [] : secret)),
    ];
    return [...this.models.secrets(), ...this.tools.secrets, ...own];
  }

  /** For the engine's `scrub` option. */
  readonly scrub = (text: string): string => {
    this.#scrub ??= scrubber([...this.secrets(), ...inheritedSecrets(this.env)]);
    return this.#scrub(text);
  };

  /** For the engine's `maskFor` option. */
  readonly maskFor = async (context: RunContext): Promise<RunMask | undefined> =>
    this.engine && runMaskFor(this.engine, context);

  /** For the engine's `beforeDelete` option. */
  readonly beforeDelete = (): Promise<void> => this.authority.audit.copyFinished();

  /** For the engine's `onClose` option. */
  readonly close = (): Promise<unknown> => {
    this.tracing.close();
    return Promise.all([this.tools.close(), this.authority.audit.close()]);
  };

  /** Call it before the engine begins. */
  attach(engine: Engine): Engine {
    this.engine = engine;
    return engine;
  }
}

const noNodes: Dispatch = async () => {
  throw new StepwellError("no_node", "This engine cannot reach nodes. Make it with open().", { retryable: false });
};

/** Of a run, or of an engine. */
export function servicesOf({ services }: Pick<RunInfo, "services">): Services {
  if (services) return services as Services;
  throw new StepwellError("bad_usage", "This engine has no models or tools. Make it with open().", {
    retryable: false,
  });
}
