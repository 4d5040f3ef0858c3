/**
 * Gives a Word file the look of another: its styles, theme, page set-up, headers and footers.
 *
 * Only those parts are copied. A template is often last week's report, and its text, comments and macros stay behind.
 */

import { posix } from "node:path";
import { DOMParser, type Document, type Element, onErrorStopParsing, XMLSerializer } from "@xmldom/xmldom";
import { messageOf, StepwellError } from "../../errors.js";
import { TWIPS, WORD_NAMESPACE } from "./docx-styles.js";
import { A4, MARGIN } from "./page.js";
import { type Parts, setText, textIn, unzip } from "./zip.js";

const LARGEST = 100 * 2 ** 20;
const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const [MAIN, STYLES, NUMBERING, TYPES] = [
  "word/document.xml",
  "word/styles.xml",
  "word/numbering.xml",
  "[Content_Types].xml",
];

/** A part's pointer to another. `kind` is the last word of its type, such as "header". */
interface Relation {
  id: string;
  kind: string;
  path: string;
}

export class Template {
  /** The width of a column of text, in points. */
  readonly room: number;
  /** Whether even pages have their own header and footer. */
  readonly hasEvenPages: boolean;
  readonly #parts: Parts;
  readonly #relations: Relation[];
  readonly #section: Element | undefined;

  constructor(bytes: Uint8Array) {
    try {
      if (bytes[0] !== 0x50) throw new Error("it is locked by a password, or is no .docx or .dotx file");
      this.#parts = unzip(bytes, LARGEST);
      const main = relationsOf(this.#parts, "").find(({ kind }) => kind === "officeDocument")?.path ?? MAIN;
      const document = this.#parts.has(main) ? xmlIn(this.#parts, main) : undefined;
      if (document?.documentElement?.namespaceURI !== WORD_NAMESPACE)
        throw new Error("it is another kind of file, or is Strict Open XML");
      this.#relations = relationsOf(this.#parts, main);
      this.#section = lastSection(document);
      const [even] = all(this.#xml("settings"), "evenAndOddHeaders");
      this.hasEvenPages = even !== undefined && !/^(0|false|off)$/.test(attribute(even));
      this.room = roomIn(this.#section);
    } catch (error) {
      throw unusable(error);
    }
  }

  /** Changes the parts of a file that was written with no section of its own. */
  applyTo(parts: Parts): void {
    try {
      const [relations, types] = [xmlIn(parts, relationsPath(MAIN)), xmlIn(parts, TYPES)];
      const take = ({ kind, path }: Relation): string => {
        const Id = `template${relations.documentElement?.childNodes.length}`;
        add(relations, "Relationship", { Id, Type: `${RELATIONS}/${kind}`, Target: posix.relative("word", path) });
        this.#copy(path, parts, types);
        return Id;
      };
      for (const theme of this.#relations.filter(({ kind }) => kind === "theme")) take(theme);
      const [ids, firstList] = [this.#mergeStyles(parts), this.#mergeNumbering(parts, types)];
      for (const path of [MAIN, "word/footnotes.xml"]) {
        const xml = textIn(parts, path)
          .replace(/(?<=<w:(?:p|r|tbl)Style w:val=")[^"]+/g, (id) => ids.get(id) ?? id)
          .replace(/(?<=<w:numId w:val=")\d+/g, (id) => String(firstList + Number(id)));
        setText(parts, path, xml);
      }
      const section = this.#sectionXml(take);
      if (section)
        setText(
          parts,
          MAIN,
          textIn(parts, MAIN).replace(/<w:sectPr\b.*<\/w:sectPr>/, () => section),
        );
      setXml(parts, relationsPath(MAIN), relations);
      setXml(parts, TYPES, types);
    } catch (error) {
      throw unusable(error);
    }
  }

  #xml(kind: string): Document | undefined {
    const relation = this.#relations.find((one) => one.kind === kind);
    return relation && xmlIn(this.#parts, relation.path);
  }

  /** Styles are matched by name, since a German Word gives "heading 1" the id "berschrift1". Returns the new ids. */
  #mergeStyles(parts: Parts): Map<string, string> {
    const [theirs, ids] = [this.#xml("styles"), new Map<string, string>()];
    if (!theirs) return ids;
    const nameOf = (style: Element) => `${attribute(style, "type")} ${attribute(all(style, "name")[0]).toLowerCase()}`;
    const known = new Map(all(theirs, "style").map((style) => [nameOf(style), attribute(style, "styleId")]));
    const ours = all(xmlIn(parts, STYLES), "style");
    const taken = new Set(known.values());
    for (const style of ours) {
      const id = attribute(style, "styleId");
      ids.set(id, known.get(nameOf(style)) ?? (taken.has(id) ? `${id}Added` : id));
    }
    for (const style of ours.filter((one) => !known.has(nameOf(one)))) {
      style.removeAttribute("w:default");
      style.setAttribute("w:styleId", ids.get(attribute(style, "styleId")) ?? "");
      for (const other of [...all(style, "basedOn"), ...all(style, "next")])
        other.setAttribute("w:val", ids.get(attribute(other)) ?? "");
      theirs.documentElement?.appendChild(theirs.importNode(style, true));
    }
    setXml(parts, STYLES, theirs);
    return ids;
  }

  /** The template's lists keep their ids, since its headings may be numbered. Returns what was added to ours. */
  #mergeNumbering(parts: Parts, types: Document): number {
    const [theirs, ours] = [this.#xml("numbering"), xmlIn(parts, NUMBERING)];
    if (!theirs?.documentElement) return 0;
    const used = [
      ...all(theirs, "abstractNum").map((one) => attribute(one, "abstractNumId")),
      ...all(theirs, "num").map((one) => attribute(one, "numId")),
    ];
    const offset = used.reduce((most, id) => Math.max(most, Number(id) || 0), 0) + 1;
    const shift = (element: Element, name: string) =>
      element.setAttribute(`w:${name}`, String(offset + Number(attribute(element, name))));
    for (const pointer of all(ours, "abstractNumId")) shift(pointer, "val");
    // The schema wants all definitions before all lists.
    const [last = null] = all(theirs, "numIdMacAtCleanup");
    const [firstList = last] = all(theirs, "num");
    for (const [name, before] of [
      ["abstractNum", firstList],
      ["num", last],
    ] as const)
      for (const element of all(ours, name)) {
        shift(element, `${name}Id`);
        element.removeAttribute("w15:restartNumberingAfterBreak");
        for (const level of all(element, "lvl")) level.removeAttribute("w15:tentative");
        theirs.documentElement.insertBefore(theirs.importNode(element, true), before);
      }
    // For bullets that are pictures.
    this.#copy(this.#relations.find(({ kind }) => kind === "numbering")?.path ?? "", parts, types, NUMBERING);
    setXml(parts, NUMBERING, theirs);
    return offset;
  }

  #sectionXml(take: (relation: Relation) => string): string | undefined {
    if (!this.#section) return undefined;
    for (const element of all(this.#section, "*").filter((one) => one.hasAttributeNS(RELATIONS, "id"))) {
      const relation = this.#relations.find(({ id }) => id === element.getAttributeNS(RELATIONS, "id"));
      if (relation && /^(header|footer)$/.test(relation.kind))
        element.setAttributeNS(RELATIONS, "r:id", take(relation));
      else element.parentNode?.removeChild(element);
    }
    return new XMLSerializer().serializeToString(this.#section);
  }

  /** Copies a part with all that it points to, such as a header's logo. `as` names a part of ours that it replaces. */
  #copy(path: string, parts: Parts, types: Document, as?: string): void {
    const bytes = this.#parts.get(path);
    if (!bytes) throw new Error(`its part ${path} is missing`);
    if (!as && parts.has(path)) return;
    parts.set(as ?? path, bytes);
    if (!as) add(types, "Override", { PartName: `/${path}`, ContentType: typeOf(this.#parts, path) });
    const relations = this.#parts.get(relationsPath(path));
    if (relations) parts.set(relationsPath(as ?? path), relations);
    for (const relation of relationsOf(this.#parts, path)) this.#copy(relation.path, parts, types);
  }
}

/** A cover page comes first, so the last section is the one for text. It inherits the headers that it lacks. */
function lastSection(document: Document): Element | undefined {
  for (const change of all(document, "sectPrChange")) change.parentNode?.removeChild(change);
  const [last, ...earlier] = all(document, "sectPr").reverse();
  if (!last) return undefined;
  for (const name of ["footerReference", "headerReference"])
    for (const reference of earlier.flatMap((section) => all(section, name)))
      if (!all(last, name).some((own) => attribute(own, "type") === attribute(reference, "type")))
        last.insertBefore(reference, last.firstChild);
  return last;
}

function roomIn(section: Element | undefined): number {
  const number = (element: string, name: string) => Number(attribute(all(section, element)[0], name)) || 0;
  const margins = number("pgMar", "left") + number("pgMar", "right") + number("pgMar", "gutter");
  const columns = number("cols", "num") || 1;
  const room = (number("pgSz", "w") - margins - (columns - 1) * number("cols", "space")) / columns / TWIPS;
  return room > 0 ? room : A4.width - 2 * MARGIN;
}

const relationsPath = (path: string) => posix.join(posix.dirname(path), "_rels", `${posix.basename(path)}.rels`);

/** Those that stay inside the file. */
function relationsOf(parts: Parts, path: string): Relation[] {
  if (!parts.has(relationsPath(path))) return [];
  return [...xmlIn(parts, relationsPath(path)).getElementsByTagName("Relationship")]
    .filter((element) => element.getAttribute("TargetMode") !== "External")
    .map((element) => ({
      id: element.getAttribute("Id") ?? "",
      kind: posix.basename(element.getAttribute("Type") ?? ""),
      path: posix.resolve("/", posix.dirname(path), element.getAttribute("Target") ?? "").slice(1),
    }));
}

function typeOf(parts: Parts, path: string): string {
  const entries = [...xmlIn(parts, TYPES).getElementsByTagName("*")];
  const find = (name: string, value: string) =>
    entries.find((entry) => entry.getAttribute(name)?.toLowerCase() === value.toLowerCase());
  const entry = find("PartName", `/${path}`) ?? find("Extension", posix.extname(path).slice(1));
  return entry?.getAttribute("ContentType") ?? "application/octet-stream";
}

function add(document: Document, name: string, attributes: Record<string, string>): void {
  const element = document.createElementNS(document.documentElement?.namespaceURI ?? null, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  document.documentElement?.appendChild(element);
}

const xmlIn = (parts: Parts, path: string): Document =>
  new DOMParser({ onError: onErrorStopParsing }).parseFromString(textIn(parts, path), "text/xml");

const setXml = (parts: Parts, path: string, document: Document) =>
  setText(parts, path, new XMLSerializer().serializeToString(document));

const all = (parent: Document | Element | undefined, name: string): Element[] =>
  parent ? [...parent.getElementsByTagNameNS(WORD_NAMESPACE, name)] : [];

const attribute = (element: Element | undefined, name = "val"): string =>
  element?.getAttributeNS(WORD_NAMESPACE, name) ?? "";

const unusable = (cause: unknown) =>
  new StepwellError(
    "bad_template",
    `The template cannot be used: ${messageOf(cause).split("\n")[0]}. Open it in Word, and save it as a Word Document (.docx).`,
    { cause, retryable: false },
  );
