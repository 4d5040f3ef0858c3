/** Works out which program a command model runs, and checks that it is there. */

import { resolve } from "node:path";
import { type Env, findProgram } from "../../system/programs.js";
import { badSetting } from "../../system/rules.js";
import { unusable } from "../providers.js";
import { allowOnly, type ModelOptions } from "../settings.js";

export interface Program {
  id: string;
  dialect: "claude" | "codex" | "gemini" | "prompt" | "json";
  path: string;
  args: readonly string[];
  model: string | undefined;
  /** Where it runs outside a stage. An agent CLI has none, and is kept in an empty folder. */
  home?: string | undefined;
}

/** Stands for the prompt in a template, for a program that takes it as an argument. */
export const PROMPT = "{prompt}";

const OPTIONS = ["env", "timeoutMs", "maxOutputBytes", "local", "pdf"];

/** Gives nothing where the options name neither a command nor an agent CLI. */
export function programOf(options: ModelOptions, where: string, env: Env, dir: string): Program | undefined {
  const program = options.command ? template(options, where, dir) : agentCli(options, where);
  if (!program) return undefined;
  // A model's name may come from a workspace's front matter, and must not become a flag.
  if (program.model?.startsWith("-")) throw unusable(`"${program.model}" is not a model's name: it begins with "-".`);
  const path = findProgram(program.path, { ...env, ...options.env });
  // cmd.exe ends a command at a line break, whatever the quoting.
  if (path && /\.(cmd|bat)$/i.test(path) && program.args.some((word) => word.includes(PROMPT)))
    throw unusable(`${path} is a batch file, which cannot take ${PROMPT}. Name the program that it starts.`);
  if (path) return { ...program, path };
  throw unusable(
    `${program.id} needs the program "${program.path}", which was not found. Install it, or put it on the PATH.`,
  );
}

function agentCli(options: ModelOptions, where: string): Program | undefined {
  const given = typeof options.model === "string" ? options.model : "";
  const [id, name, model] = /^cli\/(claude|codex|gemini)(?:\/(.+))?$/.exec(given) ?? [];
  if (!id || !name) return undefined;
  allowOnly(options, where, id, [...OPTIONS, "args"]);
  return { id, dialect: name as Program["dialect"], path: name, args: options.args ?? [], model };
}

function template(options: ModelOptions, where: string, dir: string): Program {
  const { command = [], model, stdin = "prompt" } = options;
  allowOnly(options, where, "a command", [...OPTIONS, "command", "stdin"]);
  if (typeof model === "object") throw badSetting(where, "with a command, model must be text.");
  const takesModel = command.slice(1).some((word) => word.includes("{model}"));
  if (takesModel && model === undefined)
    throw badSetting(where, "its command holds {model}, so give it a model, or ask for it as NAME/MODEL.");
  if (!takesModel && model !== undefined && stdin === "prompt")
    throw badSetting(where, `its command has no {model} among its arguments, so "${model}" would be ignored.`);
  const [path = "", ...rest] = command;
  if (stdin === "json" && rest.some((word) => word.includes(PROMPT)))
    throw badSetting(where, `with stdin "json" the prompt is in the request, so take ${PROMPT} out of its command.`);
  // It may run in a stage's folder, where a path from the project's folder would lead nowhere.
  const args = rest.map((word) =>
    (/^\.\.?[/\\]/.test(word) ? resolve(dir, word) : word).replaceAll("{model}", () => model ?? ""),
  );
  const id = ["command", path.split(/[/\\]/).at(-1), model].filter(Boolean).join("/");
  return { id, dialect: stdin, path: /[/\\]/.test(path) ? resolve(dir, path) : path, args, model, home: dir };
}
