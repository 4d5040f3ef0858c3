/** A file's content, shown by what its name says that it is. */
import { Diff } from "./diff.js";
import { Markdown, Verbatim } from "./markdown.js";
import { type Parent, Table } from "./parts.js";
import { Some, Value } from "./value.js";
import { fileName } from "./words.js";

const DOCUMENT = /\.(docx|xlsx|pdf)$/i;

/** The content of such a file comes as base64. A document comes as its text, unless it could not be read. */
export function isBinary(path: string, content: unknown): boolean {
  if (DOCUMENT.test(path)) return typeof content !== "string" || /^[A-Za-z\d+/]{40,}=*$/.test(content);
  return /\.(png|jpe?g|gif|webp|doc|xls|pptx?|zip|mp[34]|mov|wav|webm)$/i.test(path);
}

/** For bytes that the page has already. */
export function DownloadLink({ path, base64 }: { path: string; base64: string }) {
  return (
    <a class="button quiet" download={fileName(path)} href={`data:application/octet-stream;base64,${base64}`}>
      Download {fileName(path)}
    </a>
  );
}

type Contents = Record<string, unknown>;

export function Named({ path, children }: Parent & { path: string }) {
  return (
    <div>
      <p class="eyebrow file">{fileName(path)}</p>
      {children}
    </div>
  );
}

/** Each under its name. With `before`, text is shown as what has changed. */
export function Files({ files, before }: { files: Contents; before?: Contents | undefined }) {
  return Object.keys({ ...files, ...before }).map((path) => (
    <Named key={path} path={path}>
      {before && !isBinary(path, files[path] ?? before[path]) && !isBinary(path, before[path] ?? "") ? (
        <Diff before={before[path]} after={files[path]} />
      ) : (
        <FileView path={path} content={files[path]} />
      )}
    </Named>
  ));
}

export function FileView({ path, content }: { path: string; content: unknown }) {
  const image = /\.(png|jpe?g|gif|webp)$/i.exec(path)?.[1];
  if (image && typeof content === "string")
    return <img src={`data:image/${image};base64,${content}`} alt={fileName(path)} />;
  if (typeof content !== "string" || isBinary(path, content))
    return <p class="muted">{fileName(path)} is not text. Open it from the workspace's folder.</p>;
  const ending = /\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? "md";
  // A page that was made from Markdown comes as that Markdown, and a workbook may have been made from CSV.
  const isPage = /^html?$/.test(ending) && !/<\/(html|body|div|p|section)>|^\s*[<{]/i.test(content);
  if (ending === "xlsx" && !content.includes("|")) return <Verbatim text={content} />;
  if (["md", "markdown", "txt"].includes(ending) || DOCUMENT.test(path) || isPage) return <Markdown text={content} />;
  if (ending === "csv" || ending === "tsv") return <Sheet rows={rowsOf(content, ending === "csv" ? "," : "\t")} />;
  if (ending !== "json") return <Verbatim text={content} />;
  try {
    return <Value value={JSON.parse(content)} />;
  } catch {
    return <Verbatim text={content} />;
  }
}

function Sheet({ rows: [head = [], ...rows] }: { rows: string[][] }) {
  return (
    <Some items={rows}>
      {(shown) => (
        <Table head={head}>
          {shown.map((row, index) => (
            <tr key={index}>
              {row.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </Some>
  );
}

function rowsOf(text: string, separator: string): string[][] {
  const cells = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\n]*))(${separator}|\\n|$)`, "g");
  const rows: string[][] = [[]];
  for (const [, quoted, bare = "", end] of text
    .replace(/\r\n?/g, "\n")
    .replace(/^\uFEFF|\n$/g, "")
    .matchAll(cells)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === "") break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}
