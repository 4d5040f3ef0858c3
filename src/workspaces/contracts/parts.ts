/** Loads what one stage is sent: its five layers, and what is missing from them. */
import { messageOf } from "../../errors.js";
import { isPrivate, refusalOf } from "./files/boundary.js";
import { contentOf, findFiles, isFile, mediaTypeOf, readContent, readText, statOf } from "./files/disk.js";
import { byNumber, fold, matches } from "./files/patterns.js";
import { fits, isBlank, outputOf } from "./files/results.js";
import { placeholdersIn } from "./placeholders.js";
import { suggestPath } from "./suggest.js";
import type { Content, FileInput, Files, Input, Layer, Loaded, Missing, Part, Stage, Workspace } from "./types.js";
import { stagesBefore } from "./workspace.js";

export const MAX_FILES_PER_INPUT = 200;

export interface LoadOptions {
  /** The user's material, by name. It is layer 4, and stands for every conversation input. */
  material?: Files | undefined;
  /** What a person supplied for a missing input, by `Missing.path`. */
  answers?: Files | undefined;
  /** Stages that were skipped. What they would have written is not required. */
  skipped?: string[] | undefined;
  /** The folder that holds the job's outputs. By default, the workspace. */
  root?: string | undefined;
}

/** Never throws for an input: what cannot be loaded is in `missing`. */
export async function loadParts(workspace: Workspace, stage: Stage, options: LoadOptions = {}): Promise<Loaded> {
  const loading = new Loading(workspace, stage, options);
  loading.addFrame();
  for (const input of stage.contract.inputs) await loading.addInput(input);
  for (const [name, content] of Object.entries(options.material ?? {})) loading.addGiven(name, content);
  const { parts, missing, warnings } = loading.loaded;
  return { parts: parts.sort((one, other) => one.layer - other.layer), missing, warnings };
}

class Loading {
  readonly loaded: Loaded = { parts: [], missing: [], warnings: [] };
  readonly #workspace: Workspace;
  readonly #stage: Stage;
  readonly #earlier: Stage[];
  readonly #options: LoadOptions;

  constructor(workspace: Workspace, stage: Stage, options: LoadOptions) {
    this.#workspace = workspace;
    this.#stage = stage;
    this.#earlier = stagesBefore(workspace, stage.name);
    this.#options = options;
  }

  /** Layers 0 to 2. */
  addFrame(): void {
    const { identity, routing } = this.#workspace;
    if (this.#stage.contract.kind === "declared") for (const path of identity) this.#addInstructions(0, path);
    if (routing) this.#addInstructions(1, routing);
    this.#addInstructions(2, this.#stage.contractPath);
  }

  #addInstructions(layer: Layer, path: string): void {
    try {
      const text = isFile(this.#workspace, path) ? readText(this.#workspace, path) : "";
      if (!isBlank(text)) this.loaded.parts.push({ layer, path, text });
    } catch (error) {
      const message = messageOf(error).replace(path, "This file");
      this.loaded.missing.push({ path, reason: this.#faultOf(path), required: true, file: path, line: 1, message });
    }
  }

  #faultOf(path: string): Missing["reason"] {
    return refusalOf(this.#workspace, path) ? "refused" : "unreadable";
  }

  async addInput(input: Input): Promise<void> {
    if (input.kind === "file") return this.#addFiles(input);
    const { folder } = input;
    const dropped = folder !== undefined && this.loaded.parts.some(({ path }) => matches(folder, path));
    if (this.#addAnswer(input.label, 4) || this.#hasMaterial() || dropped) return;
    const wanted = input.label.replace(/^\(conversation\)\W*(?=\w)/i, "");
    this.#miss(input, "conversation", `${this.#stage.name} needs this from you: ${wanted}`);
  }

  addGiven(path: string, given: Content, layer: Layer = 4): void {
    const body = bodyOf(typeof given === "string" ? given : contentOf(given));
    if (body) this.loaded.parts.push({ layer, path, ...body, given: true });
    else this.#miss({ kind: "conversation", label: path, line: 1, required: true }, "unreadable", binary(path));
  }

  #hasMaterial(): boolean {
    return Object.keys(this.#options.material ?? {}).length > 0;
  }

  /** The user's material stands for the first stage's working files, and for a folder that is there to take it. */
  #isGiven({ layer, producer, shape, path }: FileInput): boolean {
    const isDrop = shape === "folder" && path.startsWith(`${this.#stage.dir}/`);
    return this.#hasMaterial() && layer === 4 && !producer && (this.#earlier.length === 0 || isDrop);
  }

  #addAnswer(path: string, layer: Layer): boolean {
    const { answers = {} } = this.#options;
    const answer = Object.hasOwn(answers, path) ? answers[path] : undefined;
    if (answer !== undefined && !isBlank(answer)) this.addGiven(path, answer, layer);
    return answer !== undefined;
  }

  async #addFiles(input: FileInput): Promise<void> {
    const found = this.#find(input);
    if (found.length > MAX_FILES_PER_INPUT) {
      const message = `input ${input.written} stands for ${found.length} files, and the limit is ${MAX_FILES_PER_INPUT}. Name fewer.`;
      return this.#miss({ ...input, required: true }, "unreadable", message);
    }
    const faults: [Missing["reason"], string][] = [];
    let count = 0;
    for (const path of found) {
      try {
        count += Number(await this.#addFile(input, path));
      } catch (error) {
        const message = input.shape === "file" ? messageOf(error).replace(path, () => input.written) : messageOf(error);
        faults.push([this.#faultOf(path), `input ${message}`]);
      }
    }
    const [fault] = faults;
    if (count > 0) for (const [, message] of faults) this.#warn(input, `${message} It is left out.`);
    else if (this.#addAnswer(input.path, input.layer)) return;
    else if (fault) this.#miss(input, ...fault);
    else if (!this.#isGiven(input)) this.#missFile(input, found.length > 0);
  }

  /** False for a blank file that a stage should have filled. */
  async #addFile(input: FileInput, path: string): Promise<boolean> {
    const body = bodyOf(readContent(this.#folderOf(input), path));
    if (!body) throw new Error(binary(path));
    if (body.text !== undefined && isBlank(body.text)) {
      if (input.layer === 3 && input.shape === "file") this.#warn(input, `input ${input.written} is empty.`);
      return input.layer === 3;
    }
    const producer = this.#earlier.findLast((one) => outputOf(one, path))?.name;
    const rewrittenBy = this.#workspace.stages.slice(this.#earlier.length).find((one) => outputOf(one, path))?.name;
    const cut = body.text === undefined ? {} : await this.#cut(input, path, body.text);
    const writers = { ...(producer && { producer }), ...(rewrittenBy && { rewrittenBy }) };
    this.#push({ layer: input.layer, path, ...body, ...cut, ...writers });
    return true;
  }

  async #cut(input: FileInput, path: string, text: string): Promise<Pick<Part, "section" | "text">> {
    const { scope, shape } = input;
    if (!scope || !/\.(md|markdown|mdx|txt)$/i.test(path)) return {};
    const cut = (await import("./sections.js")).cutSections(text, scope);
    if ("text" in cut) return cut;
    const guess = cut.guess ? ` Did you mean "${cut.guess}"?` : "";
    if (scope.exact && shape !== "folder")
      this.#warn(input, `${path} has no section "${cut.unmatched}", so all of it is loaded.${guess}`);
    return {};
  }

  /** Nothing is sent twice: a whole file takes the place of its sections. */
  #push(part: Part): void {
    const same = (other: Part): boolean => fold(other.path) === fold(part.path);
    const { parts } = this.loaded;
    if (parts.some((other) => same(other) && (other.section === undefined || other.section === part.section))) return;
    this.loaded.parts = [...parts.filter((other) => !same(other) || part.section !== undefined), part];
  }

  /** What an earlier stage writes is the job's own. */
  #folderOf({ producer }: FileInput): Workspace {
    const { root } = this.#options;
    return producer && root ? { ...this.#workspace, dir: root } : this.#workspace;
  }

  #find(input: FileInput): string[] {
    if (isUnfilled(input)) return [];
    const { exclusions } = this.#stage.contract;
    const excluded = (path: string): boolean => input.shape !== "file" && exclusions.some((one) => matches(one, path));
    return findFiles(this.#folderOf(input), input.path)
      .filter((path) => fits(input.path, path) && !excluded(path))
      .sort(byNumber);
  }

  #missFile(input: FileInput, blank: boolean): void {
    const { written, producer } = input;
    const refusal = refusalOf(this.#workspace, input.path);
    // What is not there at all is for a person to supply, wherever it was to be.
    const isBarred = isPrivate(input.path) || statOf(this.#workspace, input.path.replace(/\/[^/]*[*[{<].*/, ""));
    if (refusal && isBarred) this.#miss(input, "refused", `input ${written} ${refusal}.`);
    else if (isUnfilled(input))
      this.#miss(input, "absent", `input ${written} holds a placeholder. Fill it in with: stepwell setup`);
    else if (producer) {
      const required = input.required && !this.#options.skipped?.includes(producer);
      this.#miss({ ...input, required }, "pending", `input ${written} is not there yet. Run ${producer} first.`);
    } else if (blank) this.#miss(input, "absent", `input ${written} is empty.`);
    else if (input.required || this.#stage.contract.kind === "declared") {
      const guess = input.required ? suggestPath(this.#workspace, this.#stage, input) : undefined;
      const what = input.shape === "file" || guess ? "does not exist" : "matches no file";
      this.#miss(input, "absent", `input ${written} ${what}.${guess ? ` Did you mean ${guess}?` : ""}`);
    }
  }

  #miss(input: Input, reason: Missing["reason"], message: string): void {
    const { required, line } = input;
    const place =
      input.kind === "file"
        ? { path: input.path, ...(input.producer && { producer: input.producer }) }
        : { path: input.label };
    this.loaded.missing.push({ ...place, reason, required, file: this.#stage.contractPath, line, message });
  }

  #warn({ line }: Input, message: string): void {
    this.loaded.warnings.push({ severity: "warning", file: this.#stage.contractPath, line, message });
  }
}

/** A setup placeholder is not a hole: it would match files that the author never meant. */
const isUnfilled = ({ path, producer }: FileInput): boolean => !producer && placeholdersIn(path).length > 0;

function bodyOf(content: Content): Pick<Part, "text" | "bytes" | "mediaType"> | undefined {
  if (typeof content === "string") return { text: content };
  const mediaType = mediaTypeOf(content);
  return mediaType ? { bytes: content, mediaType } : undefined;
}

const binary = (path: string): string =>
  `${path} is not text, an image (PNG, JPEG, GIF, WebP) or a PDF, so a model cannot read it. Save it as one of those.`;
