/** Loads what one stage is sent: its five layers, and what is missing from them. */
import { messageOf } from "../../errors.js";
import { isPrivate, refusalOf } from "./boundary.js";
import { contentOf, findFiles, isFile, mediaTypeOf, readContent, readText, statOf } from "./disk.js";
import { byNumber, fold, matches } from "./patterns.js";
import { placeholdersIn } from "./placeholders.js";
import { fits, isBlank, outputOf } from "./results.js";
import { suggestPath } from "./suggest.js";
import type {
  Content,
  FileInput,
  Files,
  Input,
  Layer,
  Loaded,
  Missing,
  Output,
  Part,
  Stage,
  Workspace,
} from "./types.js";

export const MAX_FILES_PER_INPUT = 200;

export interface LoadOptions {
  /**
   * Earlier stages' results by stage name, to use in place of what is in their `output` folders.
   * A stage that is left out is read from disk, and so are files there that no output declares.
   */
  outputs?: Record<string, Files> | undefined;
  /** The user's material, by name. It is layer 4, and stands for every conversation input. */
  material?: Files | undefined;
  /** What a person supplied for a missing input, by `Missing.path`. */
  answers?: Files | undefined;
  /** Stages that were skipped. What they would have written is not required. */
  skipped?: string[] | undefined;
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

interface Found {
  path: string;
  /** Absent for a file that is still to be read from disk. */
  content?: Content;
  producer?: string | undefined;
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
    this.#earlier = workspace.stages.slice(
      0,
      Math.max(
        0,
        workspace.stages.findIndex(({ name }) => name === stage.name),
      ),
    );
    this.#options = options;
  }

  /** Layers 0 to 2. */
  addFrame(): void {
    const { identity, routing } = this.#workspace;
    const add = (layer: Layer, path: string | undefined): void => {
      const text = path && isFile(this.#workspace, path) ? readText(this.#workspace, path) : "";
      if (path && !isBlank(text)) this.loaded.parts.push({ layer, path, text });
    };
    if (this.#stage.contract.kind === "declared") for (const path of identity) add(0, path);
    add(1, routing);
    add(2, this.#stage.contractPath);
  }

  async addInput(input: Input): Promise<void> {
    if (input.kind === "file") return this.#addFiles(input);
    const { folder } = input;
    const dropped = folder !== undefined && this.loaded.parts.some(({ path }) => matches(folder, path));
    if (this.#addAnswer(input.label, 4) || this.#hasMaterial() || dropped) return;
    this.#miss(input, "conversation", `${this.#stage.name} needs this from you: ${input.label}`);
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
    for (const file of found) {
      try {
        count += Number(await this.#addFile(input, file));
      } catch (error) {
        const message =
          input.shape === "file" ? messageOf(error).replace(file.path, () => input.written) : messageOf(error);
        faults.push([refusalOf(this.#workspace, file.path) ? "refused" : "unreadable", `input ${message}`]);
      }
    }
    const [fault] = faults;
    if (count > 0) for (const [, message] of faults) this.#warn(input, `${message} It is left out.`);
    else if (this.#addAnswer(input.path, input.layer)) return;
    else if (fault) this.#miss(input, ...fault);
    else if (!this.#isGiven(input)) this.#missFile(input, found.length > 0);
  }

  /** False for a blank file that a stage should have filled. */
  async #addFile(input: FileInput, { path, content, producer }: Found): Promise<boolean> {
    const body = bodyOf(content ?? readContent(this.#workspace, path));
    if (!body) throw new Error(binary(path));
    if (body.text !== undefined && isBlank(body.text)) {
      if (input.layer === 3 && input.shape === "file") this.#warn(input, `input ${input.written} is empty.`);
      return input.layer === 3;
    }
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

  #find(input: FileInput): Found[] {
    const { outputs = {} } = this.#options;
    if (isUnfilled(input)) return [];
    const found = new Map<string, Found>();
    for (const path of findFiles(this.#workspace, input.path)) {
      const writers = this.#earlier.filter((stage) => outputOf(stage, path));
      // A single file outside `output`, such as a shared log, is there before the stage adds to it.
      const isResult = (output?: Output): boolean => output?.own || output?.shape !== "file";
      const replaced = writers.some((stage) => Object.hasOwn(outputs, stage.name) && isResult(outputOf(stage, path)));
      if (!replaced) found.set(fold(path), { path, producer: writers.at(-1)?.name });
    }
    for (const { name } of this.#earlier) {
      const files = Object.hasOwn(outputs, name) ? outputs[name] : undefined;
      for (const [path, content] of Object.entries(files ?? {}))
        found.set(fold(path), { path, content, producer: name });
    }
    const { exclusions } = this.#stage.contract;
    const excluded = (path: string): boolean => input.shape !== "file" && exclusions.some((one) => matches(one, path));
    return [...found.values()]
      .filter(({ path }) => fits(input.path, path) && !excluded(path))
      .sort((one, other) => byNumber(one.path, other.path));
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
