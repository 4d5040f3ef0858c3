/** Reads what a contract's words say of an output beyond its path: that it is added to, is one of several, or is a folder. */
import { posix } from "node:path";
import { fold } from "./files/patterns.js";
import type { Mention } from "./mentions.js";
import type { Row } from "./rows.js";

const word = (words: string, unspaced = "$."): RegExp =>
  new RegExp(`(?<![\\p{L}\\p{N}_/.-])(?:${words})(?![\\p{L}\\p{N}_/]|\\.\\p{L})|${unspaced}`, "iu");

const APPEND =
  "append(?:s|ed|ing)?|add(?:s|ed)? (?:an?|one|the|new|this \\w+) (?:\\w+ )?(?:entry|entries|rows?|lines?)|add(?:s|ed)? (?:to|at) the (?:end|bottom)|" +
  "anexar|añadir al final|agregar al final|acrescentar|ajouter à la (?:fin|suite)|anhängen|aggiungere in (?:fondo|coda)|дописать|дописывать";
const APPENDS = word(APPEND, "追加|追記");
const OPENS_WITH_APPEND = new RegExp(`^\\s*(?:${APPEND}|running log|add[- ]only|追加|追記)(?!\\p{L})`, "iu");
const ONLY_APPENDS = word("(?:append|add)[- ]only|(?:never|do not|don['’]t) (?:overwrite|replace|rewrite)|running log");
const NEVER_APPENDS = word("(?:never|not|don['’]t|instead of|rather than) append\\w*");
const REWRITES = word("updated?|rewrit\\w+|overwrit\\w+|replaced?|in place|merged?|revised?");
const OR_WORDS = "or(?: else)?|otherwise|else|o|ou|oder|oppure|или|або";
const OR = word(OR_WORDS, "或|または");
const OPENS_WITH_OR = new RegExp(`^\\W*(?:${OR_WORDS})(?![\\p{L}/.-])`, "iu");
const ENDS_WITH_OR = new RegExp(`(?:^|[\\s,(])(?:${OR_WORDS})[\\s:)]*$`, "iu");
const ONE_OF = word(
  "(?:exactly |only )?one of|either|uno de|um de|l['’]un de|eine[sr]? (?:von|der)",
  "其中之一|いずれか",
);
const OTHERWISE = /(?:^|\(|\|)\s*(?:otherwise|if not|else)\s*(?:[:,)|]|$)/i;
const FOLDER = word("folder|directory|code ?base|(?:source|project) files|carpeta|ordner", "文件夹");
/** Files whose names have no extension. */
const BARE_FILE = /^([A-Z][a-z]+file|[A-Z]{4,}|\..*)$/;

const withoutCode = (text: string): string => text.replace(/`[^`]*`/g, " ");

/** `words` are those beside the path. "Updated sheet, findings appended" is a rewrite that adds something. */
export function saysAppend(words: string, isOwn = false): boolean {
  const prose = withoutCode(words);
  if (NEVER_APPENDS.test(prose)) return false;
  // A stage's own output is seldom a log, so "the report, with the sources appended" is not enough there.
  const isSaid = isOwn
    ? prose.split(/[(|:,;—–]|\s-+>?\s/).some((clause) => OPENS_WITH_APPEND.test(clause))
    : APPENDS.test(prose);
  return (ONLY_APPENDS.test(prose) && (isSaid || !isOwn)) || (isSaid && !REWRITES.test(prose));
}

/** Whether a sentence elsewhere in the contract, such as "Append the decision to `log.md`", says so of this file. */
export function isAppendedIn(rows: Row[], path: string): boolean {
  const name = fold(posix.basename(path));
  const sentences = rows.flatMap((row) =>
    row.role === "outputs" && row.form !== "prose" ? [] : row.text.split(/[.;] /),
  );
  return sentences.some((sentence) => {
    const [, target = ""] = /\b(?:to|in|into|onto)\s+(?:the\s+)?(?:end of\s+)?`?([^\s`]+\.\w+)/i.exec(sentence) ?? [];
    return fold(posix.basename(target)) === name && APPENDS.test(withoutCode(sentence)) && saysAppend(sentence);
  });
}

/** The words of a row that are about one of its paths. */
export function wordsBeside(row: Row, mentions: Mention[], at: number): string {
  const { before = "", after = "" } = mentions[at] ?? {};
  if (mentions.length === 1 || row.cells) return `${row.text} ${row.parent?.text ?? ""} ${row.under.text}`;
  const isLast = at === mentions.length - 1;
  const lead = at === 0 ? before : (/[,;](?![^(]*\))(.*)$/s.exec(before)?.[1] ?? "");
  return `${lead} ${isLast ? after : (/^\s*\([^)]*\)/.exec(after)?.[0] ?? "")}`;
}

/** The words between two paths make the second a choice in place of the first. */
export function joinsByOr(between: string): boolean {
  const words = between.replace(/\([^()]*\)/g, " ").trim();
  if (/^[:—–]|^- /.test(words)) return false;
  return (
    ENDS_WITH_OR.test(words) ||
    /^(或者?|または)$/.test(words) ||
    (OR.test(words) && /\b(write|if|when)\b/i.test(words) && /[,;.]/.test(words))
  );
}

/** The row's first file is a choice in place of the last file of `previous`. */
export function continuesChoice(row: Row, previous: Row, between: Row | undefined): boolean {
  if (row.under !== previous.under) return false;
  const isListed = row.parent === previous.parent && ONE_OF.test(withoutCode((row.parent ?? row.under).text));
  const isJoined = [previous.text, between?.text ?? ""].some((text) => ENDS_WITH_OR.test(text));
  return isListed || isJoined || OPENS_WITH_OR.test(row.text) || OTHERWISE.test(withoutCode(row.text));
}

export const offersChoice = (row: Row): boolean => ONE_OF.test(row.text) || ENDS_WITH_OR.test(row.text);

/** A row that names no file may still ask for a folder: `output/app`, or just "a folder of code". Gives it as written. */
export function folderAskedFor({ text, cells }: Row): string | undefined {
  const words = [...text.matchAll(/`([^`\s]+)`|(?<![\w/])((?:\.\.?\/)*outputs?\/[^\s|,;)]*[^\s|,;).])/gi)];
  const named = words
    .map(([, quoted, bare]) => quoted ?? bare ?? "")
    .find((name) => /(^|\/)outputs?\/./i.test(name) || (FOLDER.test(text) && /^[\w[{<.][\w\-/[\]{}<>.]*$/.test(name)));
  if (named !== undefined && BARE_FILE.test(posix.basename(named))) return named;
  if (named !== undefined) return named.includes("/") ? `${named}/` : `output/${named}/`;
  const isAside = /\b(in|from|to|of|about) (the|a|this|each|your|its) (\w+ )?(folder|directory|code|source)/i.test(
    text,
  );
  return FOLDER.test(cells?.[0]?.text ?? text.slice(0, 40)) && !isAside ? "output/" : undefined;
}
