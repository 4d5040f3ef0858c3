/** What the files in `commands/declarations/` export. Each is read at start-up, so it imports only types. */
import type { Cli } from "./cli.js";

/** An argument that was left out is `undefined`. A variadic one is spread at the end. */
export type Args = readonly (string | undefined)[];

/** Gives the exit code, or nothing for 0. A StepwellError that it throws is printed as a refusal, with exit code 2. */
// biome-ignore lint/suspicious/noConfusingVoidType: an action with no return statement must fit
export type Action<Options = object> = (cli: Cli, args: Args, options: Options) => Promise<number | void>;

export interface Command {
  /** Its name and arguments, such as `show <run> [step]`. */
  usage: string;
  /** Forms that leave out some of the arguments. The action then checks what it was given. */
  otherUsages?: string[];
  /** One short line, for the list of commands. */
  summary: string;
  /** More, for its own help. */
  details?: string;
  /** From flags, such as `--from <stage>`, to what they mean. One whose value ends in `...` may repeat, and gives a list. */
  options?: Record<string, string>;
  /** Whole command lines. */
  examples: string[];
  /** Standard output holds nothing but its JSON, as for any command under `--json`. */
  printsJson?: boolean;
  /** It never imports the settings file. */
  runsNoCode?: boolean;
  load(): Promise<Action<never>>;
}
