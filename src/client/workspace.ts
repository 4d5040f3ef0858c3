/** One workspace's routes. A method that changes it gives its status afterwards. */
import type { Connection } from "./connection.js";
import { type Exported, type ExportOptions, exportFrom } from "./exports.js";
import type * as api from "./types.js";

type Status = Promise<api.WorkspaceStatus>;

export class WorkspaceClient {
  readonly #connection: Connection;
  readonly #path: string;

  constructor(connection: Connection, name: string) {
    this.#connection = connection;
    this.#path = `/v1/workspaces/${encodeURIComponent(name)}`;
  }

  status(): Status {
    return this.#get("status");
  }

  context(stage: string): Promise<api.Context> {
    return this.#get("context", { stage });
  }

  contract(stage: string): Promise<{ path: string; text: string }> {
    return this.#get("contract", { stage });
  }

  /** By default, the stage's first. */
  output(stage: string, path?: string): Promise<api.Output> {
    return this.#get("output", { stage, path });
  }

  /** By default, of the last stage that has a result. */
  export(options: ExportOptions): Promise<Exported> {
    return exportFrom(this.#connection, this.#path, options);
  }

  async versions(stage: string): Promise<api.OutputVersion[]> {
    return (await this.#get<{ versions: api.OutputVersion[] }>("versions", { stage })).versions;
  }

  insights(): Promise<api.Insights> {
    return this.#get("insights");
  }

  async jobs(): Promise<api.Job[]> {
    return (await this.#get<{ jobs: api.Job[] }>("jobs")).jobs;
  }

  /** Returns once the stage is at work. */
  next(options: api.NextOptions = {}): Status {
    return this.#post("next", options);
  }

  /** `read` is the output as it was read. If the file has changed since, that is a conflict. */
  save(stage: string, read: Pick<api.Output, "path" | "hash">, text: string): Promise<api.Output> {
    return this.#post("edit", { stage, path: read.path, expect: read.hash, text });
  }

  supply(stage: string, input: api.Material): Status {
    return this.#post("input", { stage, input });
  }

  async material(): Promise<api.MaterialItem[]> {
    return (await this.#get<{ material: api.MaterialItem[] }>("material")).material;
  }

  /** Gives what was removed. `which` chooses among several of one name. */
  async removeMaterial(name: string, which: Pick<api.MaterialItem, "stage" | "for"> = {}): Promise<api.MaterialItem[]> {
    const body = { name, stage: which.stage, for: which.for };
    return (await this.#post<{ removed: api.MaterialItem[] }>("material/remove", body)).removed;
  }

  skip(stage: string): Status {
    return this.#post("skip", { stage });
  }

  reset(from?: string): Status {
    return this.#post("reset", { from });
  }

  /** `name` is for the job that is archived. */
  newJob(name?: string): Status {
    return this.#post("new", { name });
  }

  restore(name: string): Status {
    return this.#post("restore", { name });
  }

  sync(): Status {
    return this.#post("sync", {});
  }

  #get<Result>(part: string, query?: object): Promise<Result> {
    return this.#connection.json("GET", `${this.#path}/${part}`, { query });
  }

  #post<Result>(part: string, body: object): Promise<Result> {
    return this.#connection.json("POST", `${this.#path}/${part}`, { body });
  }
}
