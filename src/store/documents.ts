/** Small JSON records that every process on the database shares, for what is not part of a run: tokens, nodes, caches. */
import { isStoreError, type Param, type Sql, UNSURE } from "./driver.js";

export interface Document<Data> {
  id: string;
  data: Data;
  /** From 1, and one more with each write. */
  version: number;
}

export interface PutOptions {
  /** Writes only if the document has this version. Zero means that it must not exist. */
  ifVersion?: number | undefined;
  /** The document is deleted when this run is pruned. */
  runId?: string | undefined;
}

export interface DocumentUpdate {
  collection: string;
  id: string;
  data: unknown;
  ifVersion: number;
}

interface Row {
  id: string;
  data: string;
  version: number;
}

/** Ids are compared byte by byte, and must hold no NUL. The caller knows the type of a collection's data. */
export class Documents {
  constructor(
    private readonly read: Sql["all"],
    /** Commits a statement and announces it. */
    private readonly write: Sql["all"],
  ) {}

  async get<Data>(collection: string, id: string): Promise<Document<Data> | undefined> {
    const sql = "SELECT id, data, revision AS version FROM stepwell_documents WHERE collection = ? AND id = ?";
    return (await this.read<Row>(sql, [collection, id])).map(parse<Data>)[0];
  }

  /** In the order of their ids. */
  async list<Data>(collection: string, { after = "", limit = 1000 } = {}): Promise<Document<Data>[]> {
    const sql =
      "SELECT id, data, revision AS version FROM stepwell_documents WHERE collection = ? AND id > ? ORDER BY id LIMIT ?";
    return (await this.read<Row>(sql, [collection, after, limit])).map(parse<Data>);
  }

  /**
   * Gives the new version, or nothing if `ifVersion` did not hold. It also gives nothing where the reply to its commit
   * was lost and another writer has come since, so a caller that then tries again may find its own change made.
   */
  async put(collection: string, id: string, data: unknown, options: PutOptions = {}): Promise<number | undefined> {
    const { ifVersion, runId = null } = options;
    const text = JSON.stringify(data);
    const params = [text, runId, collection, id];
    const insert = "INSERT INTO stepwell_documents (data, run_id, collection, id, revision) VALUES (?, ?, ?, ?, 1)";
    const sql =
      ifVersion === undefined
        ? `${insert} ON CONFLICT (collection, id) DO UPDATE
           SET data = excluded.data, run_id = excluded.run_id, revision = stepwell_documents.revision + 1`
        : ifVersion === 0
          ? `${insert} ON CONFLICT DO NOTHING`
          : `UPDATE stepwell_documents SET data = ?, run_id = COALESCE(?, run_id), revision = revision + 1
             WHERE collection = ? AND id = ? AND revision = ?`;
    const { row, isRepeat } = await this.#write(
      `${sql} RETURNING revision AS version`,
      ifVersion ? [...params, ifVersion] : params,
    );
    if (row || !isRepeat) return row?.version;
    const found = await this.get(collection, id);
    return found?.version === (ifVersion ?? 0) + 1 && JSON.stringify(found.data) === text ? found.version : undefined;
  }

  /** False if there was no such document, or `ifVersion` did not hold. */
  async delete(collection: string, id: string, { ifVersion }: Pick<PutOptions, "ifVersion"> = {}): Promise<boolean> {
    const sql = `DELETE FROM stepwell_documents WHERE collection = ? AND id = ? AND revision = COALESCE(?, revision) RETURNING id`;
    const { row, isRepeat } = await this.#write(sql, [collection, id, ifVersion ?? null]);
    return row !== undefined || (isRepeat && !(await this.get(collection, id)));
  }

  /** A statement whose commit had no reply is sent again. If it then changes nothing, the first may have done so. */
  async #write(sql: string, params: Param[]): Promise<{ row: Partial<Row> | undefined; isRepeat: boolean }> {
    for (let isRepeat = false; ; isRepeat = true) {
      try {
        return { row: (await this.write<Partial<Row>>(sql, params))[0], isRepeat };
      } catch (error) {
        if (!isStoreError(error, UNSURE)) throw error;
      }
    }
  }
}

function parse<Data>({ id, data, version }: Row): Document<Data> {
  return { id, data: JSON.parse(data), version };
}
