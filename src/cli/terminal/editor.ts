/** Opens the user's editor on files, on text or on a value. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, StepwellError } from "../../errors.js";
import { decodeUnicode } from "../../system/text.js";
import { parseJson, toTagged } from "../../values/json.js";
import type { Cli } from "../cli.js";
import { confirm } from "./prompts.js";
import { quoted } from "./words.js";

/** Returns when the editor has closed. */
export async function editFiles(cli: Cli, paths: readonly string[]): Promise<void> {
  const chosen = process.env.VISUAL || process.env.EDITOR;
  if (!chosen && !cli.interactive)
    throw new StepwellError(
      "bad_usage",
      "There is no terminal to edit in. Give the value with --value, or set EDITOR.",
    );
  const editor = chosen || (process.platform === "win32" ? "notepad" : "vi");
  // The variable may hold arguments, as in "code --wait". The editor's own output is no result of ours.
  const child = spawn([editor, ...paths.map(quoted)].join(" "), { shell: true, stdio: ["inherit", 2, 2] });
  const [code] = await once(child, "exit");
  if (code !== 0) {
    const problem = code === 127 ? "was not found" : `ended with ${code === null ? "a signal" : `code ${code}`}`;
    const advice = 'Set EDITOR to one that waits, such as nano or "code --wait".';
    throw new StepwellError("editor", `The editor "${editor}" ${problem}, so nothing was changed. ${advice}`);
  }
}

/** `name` is the file's, so that the editor knows the format. */
export function editText(cli: Cli, text: string, name = "text.md"): Promise<string> {
  return editUntilTaken(cli, text, name, (edited) => edited);
}

/** Text is edited as text, and anything else as JSON. `take` uses the edited value, and may refuse it by throwing. */
export function editValue<T>(cli: Cli, value: unknown, take: (edited: unknown) => T | Promise<T>): Promise<T> {
  if (typeof value === "string") return editUntilTaken(cli, value, "value.md", take);
  const json = `${JSON.stringify(toTagged(value ?? null), null, 2)}\n`;
  return editUntilTaken(cli, json, "value.json", (text) => take(text === json ? value : parseJson(text, "The edit")));
}

/** An edit that is refused can be corrected, and is otherwise left in its file. */
async function editUntilTaken<T>(
  cli: Cli,
  text: string,
  name: string,
  take: (text: string) => T | Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "stepwell-edit-"));
  const file = join(folder, name);
  const discard = (): void => rmSync(folder, { recursive: true, force: true });
  const original = Buffer.from(text);
  writeFileSync(file, original);
  for (;;) {
    try {
      await editFiles(cli, [file]);
      const result = await take(readEdit(file, text));
      discard();
      return result;
    } catch (error) {
      if (!(error instanceof StepwellError) || error.code === "editor" || original.equals(readFileSync(file))) {
        discard();
        throw error;
      }
      if (cli.interactive && error.code.startsWith("bad_")) {
        cli.say(cli.style.red(messageOf(error)));
        if (await confirm(cli, "Edit it again?").catch(() => false)) continue;
      }
      throw new StepwellError(error.code, `${error.message}\nYour edit is kept in ${file}`);
    }
  }
}

function readEdit(file: string, original: string): string {
  const text = decodeUnicode(readFileSync(file), "The edited file");
  // Editors end the last line by themselves, and that is no edit.
  const edited = original.endsWith("\n") ? text : text.replace(/\n$/, "");
  return edited === original.replace(/\r\n?/g, "\n") ? original : edited;
}
