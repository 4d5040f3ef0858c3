/** Reads `setup/questionnaire.md`: questions under headings with fields, or questions in a list. */
import { placeholdersIn, type Row, readRows, SECTION_MARK, simplify } from "../contracts/index.js";

export interface Question {
  /** `Q1`, `Q2` and so on. */
  id: string;
  text: string;
  type: "text" | "yes/no" | "choice";
  /** With the type `text`, these are only suggestions. */
  options: { name: string; detail: string }[];
  default?: string;
  example?: string;
  required: boolean;
  /** What the answer fills in. */
  placeholders: string[];
  /** Where the questionnaire says that the answer goes: files, folders or globs, from the top of the workspace. */
  files: string[];
  rules: Rule[];
}

/** What follows from one answer, such as `yes`. */
export interface Rule {
  answer: string;
  keep: string[];
  /** Optional sections by name, and files or folders. */
  remove: { sections: string[]; paths: string[] };
  skip: string[];
}

interface Questionnaire {
  questions: Question[];
  /** The placeholders that it asks for or derives. Nothing for a prose one, which may leave them unsaid. */
  names: string[] | undefined;
  /** Where it says that answers are to be written. */
  destinations: string[];
}

const NUMBERED = /^(?:q(?:uestion)?\s*(\d+[a-z]?)\b[:.)]?|(\d+)[:.)](?=.*[?？]))\s*(.*)$/is;
const FIELD = /^([^:`]{1,40}):\s*(.*)$/s;

/** `present` is every placeholder in the workspace, against which a family such as `{{TOPIC_N}}` is spelt out. */
export async function readQuestionnaire(text: string, present: string[]): Promise<Questionnaire> {
  const titles = [...text.matchAll(/^#{1,6} +(.*)$/gm)].map(([, title = ""]) => title.replace(/[*_]{2}/g, "").trim());
  const rows = await readRows(text);
  const headed = titles.filter((title) => NUMBERED.test(title));
  const questions =
    headed.length > 0
      ? headed.map((title) =>
          headedQuestion(
            title,
            rows.filter(({ under }) => simplify(under.text) === simplify(title)),
            present,
          ),
        )
      : listedQuestions(rows);
  linkDerived(questions, rows);
  const isStructured = headed.length > 0;
  if (!isStructured) linkByWords(questions, present);
  const destinations = rows.flatMap((row) => [...row.text.matchAll(/\b(?:into|rewrite|fill in)\s+`([^`]+\.md)`/gi)]);
  return {
    questions,
    names: isStructured ? namesIn(text, present) : undefined,
    destinations: destinations.map(([, path]) => path as string),
  };
}

/** With `{{A_1}} through {{A_3}}` and `{{A_N}}` spelt out. */
function namesIn(text: string, present: string[]): string[] {
  const spelt = text.replace(
    /\{\{(\w+_)(\d{1,2})\}\}`?\s*(?:through|to|\.\.+|[–—-]+)\s*`?\{\{\1(\d{1,2})\}\}/g,
    (_, stem, from, to) =>
      Array.from({ length: to - from + 1 }, (_, at) => `{{${stem}${Number(from) + at}}}`).join(" "),
  );
  return placeholdersIn(spelt).flatMap((name) => {
    if (present.includes(name) || !/_N(_|$)/.test(name)) return [name];
    return present.filter((one) => one.replace(/_\d+(?=_|$)/, "_N") === name);
  });
}

function headedQuestion(title: string, rows: Row[], present: string[]): Question {
  const [, number, plainNumber, text = ""] = title.match(NUMBERED) ?? [];
  const fields = rows.flatMap((row) => {
    const [, name, value = ""] = row.text.match(FIELD) ?? [];
    return name === undefined || row.parent ? [] : [{ name: simplify(name), value, row }];
  });
  const field = (name: RegExp) => fields.find((one) => name.test(one.name));
  const [type = "", fallback, example, slots = ""] = [/^type$/, /^defaults?$/, /^examples?$/, /^placeholders?$/].map(
    (name) => field(name)?.value,
  );
  const listed = field(/^(options|choices)$/);
  const nested = rows.filter(({ parent }) => parent && parent === listed?.row).map((row) => row.text);
  const options = (nested.length > 0 ? nested : (listed?.value.split(/[,|](?![^(]*\))| \/ /) ?? []))
    .map(optionOf)
    .filter(({ name }) => name);
  const rules = fields
    .filter(({ name }) => name.startsWith("if "))
    .map(({ name, value }) => ruleOf(name.slice(3), value));
  const isYesNo = /yes\s*(\/|or)\s*no|boolean/i.test(type);
  if (isYesNo && sectionsIn(slots).length > 0)
    rules.push(ruleOf("yes", `Keep ${slots}`), ruleOf("no", `Remove ${slots}`));
  return {
    id: `Q${number ?? plainNumber}`,
    text,
    type: isYesNo ? "yes/no" : options.length > 0 && !/free|multi/i.test(type) ? "choice" : "text",
    options,
    ...defaultOf(fallback),
    ...(example && { example }),
    required: /^y/i.test(field(/^required$/)?.value ?? "") || /\brequired\b(?! if)/i.test(fallback ?? ""),
    // A family such as `{{TOPIC_N_ANGLE}}` holds details that are derived, not asked for.
    placeholders: namesIn(
      slots.replace(/\{\{\w+_N(_\w+)?\}\}/g, (name, detail) => (detail ? "" : name)),
      present,
    ),
    files: filesOf(field(/^files?$/), rows),
    rules,
  };
}

/** Paths on the field's own line or nested under it. Words in brackets are remarks. */
function filesOf(field: { value: string; row: Row } | undefined, rows: Row[]): string[] {
  if (!field) return [];
  const nested = rows.filter(({ parent }) => parent === field.row).map(({ text }) => text);
  return [field.value, ...nested].flatMap((text) => {
    const said = text.replace(/(^|\s)\([^)]*\)/g, " ");
    const words = said.includes("`")
      ? [...said.matchAll(/`([^`]+)`/g)].map(([, path = ""]) => path)
      : said.split(/[,;\s]+/);
    return words.filter((word) => /\/$|\.\w+$/.test(word)).map((word) => word.replace(/^\.?\//, ""));
  });
}

function optionOf(text: string): Question["options"][number] {
  const [name = "", detail = ""] = text.split(/\s*(?::\s|\s--?\s|[—–(])\s*(.*)/s);
  return { name: name.replace(/[`"]/g, "").trim(), detail };
}

/** Words in brackets are advice, not a value. */
function defaultOf(text: string | undefined): { default?: string } {
  if (text === undefined || /\brequired\b/i.test(text)) return {};
  if (/^[[(]leave (it )?blank/i.test(text)) return { default: "" };
  return /^[[(].*[\])]$/s.test(text) ? {} : { default: text.replaceAll("`", "").replace(/^"([^"]*)"$/, "$1") };
}

const sectionsIn = (text: string): string[] => [
  ...new Set([...text.matchAll(SECTION_MARK)].map(([, , name]) => name as string)),
];

function ruleOf(answer: string, text: string): Rule {
  const sentences = text.split(/(?<=[.;])\s+|\s+(?:and|but)\s+(?=keep|remove|delete|skip)/i);
  const saying = (verb: RegExp): string[] => sentences.filter((sentence) => verb.test(sentence));
  const removals = saying(/^(remove|delete|drop)\b/i);
  // "Remove the row from `x.md`" does not remove x.md, so only paths that follow the verb count.
  const paths = removals.flatMap((sentence) => {
    const named = sentence.match(/^\w+ (?:the )?((?:`[^`{]+`(?:,? (?:and )?)?)+)(?!.*\b(?:from|in)\b)/i)?.[1] ?? "";
    return [...named.matchAll(/`([^`]+)`/g)].map(([, path]) => path as string);
  });
  const skip = saying(/^skip\b/i).flatMap((sentence) =>
    [...sentence.matchAll(/Q(\d{1,3})(?:\s*[-–]\s*Q?(\d{1,3}))?/g)].flatMap(([, from, to = from]) =>
      Array.from({ length: Number(to) - Number(from) + 1 }, (_, at) => `Q${Number(from) + at}`),
    ),
  );
  return {
    answer,
    keep: sectionsIn(saying(/^(keep|include)\b/i).join()),
    remove: { sections: sectionsIn(removals.join()), paths },
    skip,
  };
}

function listedQuestions(rows: Row[]): Question[] {
  const asking = rows.filter(({ text, parent }) => !parent && /[?？](\s|$)/.test(text));
  const items = asking.filter(({ form }) => form !== "prose");
  const found = items.length > 0 ? items : asking;
  const numbered = new Set(found.map(({ number }) => number ?? 0).filter(Boolean)).size === found.length;
  return found.map((row, at) => {
    const text = row.cells?.find((cell) => cell.text.includes("?"))?.text ?? row.text;
    const fallback = text.match(/\(defaults?:\s*(.*?)(?:\s[—–]\s.*)?\)/i)?.[1];
    const nested = rows.filter(({ parent }) => parent === row).map((one) => one.text);
    return {
      id: `Q${numbered ? row.number : at + 1}`,
      text,
      type: /\(yes\/no\)\s*$/i.test(text) ? "yes/no" : "text",
      options: [],
      ...defaultOf(fallback),
      required: false,
      placeholders: placeholdersIn([row.text.replace(/\((defaults?|e\.g)[^)]*\)/gi, ""), ...nested].join(" ")),
      files: [],
      rules: [],
    };
  });
}

/** A line such as "`{{A}}` and `{{B}}` from Q8 and Q9" gives each its question's answer. */
function linkDerived(questions: Question[], rows: Row[]): void {
  for (const { text } of rows) {
    const [, left = "", right = ""] =
      text.match(/^((?:[`\s,]|and|\{\{\w+\}\})+)(?:from|=|←|<-) ((?:Q\d+|,|and|\s)+)(?:\(|$)/) ?? [];
    const [names, ids] = [placeholdersIn(left), right.match(/Q\d+/g) ?? []];
    if (names.length !== ids.length) continue;
    for (const [at, name] of names.entries()) {
      const question = questions.find(({ id }) => id === ids[at]);
      if (question?.placeholders.length === 0) question.placeholders.push(name);
    }
  }
}

/** "What is the project name?" fills `{{PROJECT_NAME}}`, where neither could be paired with another. */
function linkByWords(questions: Question[], present: string[]): void {
  const open = questions.filter(({ placeholders }) => placeholders.length === 0);
  const free = present.filter((name) => !questions.some(({ placeholders }) => placeholders.includes(name)));
  const asksFor = ({ text }: Question, name: string): boolean =>
    ` ${simplify(text.split(/[?？]/)[0] ?? "")} `.includes(` ${simplify(name)} `);
  for (const question of open) {
    const [name, ...others] = free.filter((one) => asksFor(question, one));
    if (name && others.length === 0 && open.filter((one) => asksFor(one, name)).length === 1)
      question.placeholders.push(name);
  }
}
