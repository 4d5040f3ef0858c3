/** What kind of word a word is, by the word list of the compromise library and by its ending. */
import { createRequire } from "node:module";
import { lazily } from "./spans.js";

/** `strange` is any word that is neither listed nor built like an English one. */
export type Kind = "given" | "family" | "place" | "grammar" | "common" | "strange";

type Lexicon = Record<string, string | string[] | undefined>;

const GRAMMAR =
  /Determiner|Pronoun|Preposition|Conjunction|Copula|Modal|QuestionWord|Possessive|Expression|WeekDay|Month/;
const ENGLISH_ENDING =
  /^[a-z]{2,}(?:[ts]ions?|ments?|ness|it(?:y|ies)|ings?|[ai]ble|ives?|ous|ful|less|ships?|ists?|isms?|[ae]nc[ey]s?|olog(?:y|ies)|ics|[it][ac]al|ized?|ated?|tures?|ware|ories|ory|ary|ally|[ic][ea]nts?|[oe][nr]al|[gmt]ic|sites?|text|put|flows?|space)$/;
const FAMILY_ENDING = lazily(
  String.raw`^(?:mc\p{L}{3,}|o['’]\p{L}{3,}|\p{L}{3,}(?:ov[aá]|eva|[oe]v|sk[iy]|ska|cki|wicz|czyk|[oe]vi[cć]h?|ić|enko|escu|sson|dóttir|[dlnrs]sen|nen|ström|qvist|gren|berg|stein|mann|poulos|shvili|dze|[nlrd]ez|moto|mura|yama|guchi|shima))$`,
  "u",
);

/** Prompts name these far more often than they name people who are called so. */
const ASSISTANTS = /^(?:claude|alexa|siri)$/;

let lexicon: Lexicon | undefined;

/** Loaded on first use, and synchronously, so that masking never reorders events. */
function tagsOf(word: string): string {
  lexicon ??= createRequire(import.meta.url)("compromise/two").model().one.lexicon as Lexicon;
  return Object.hasOwn(lexicon, word) ? String(lexicon[word]) : "";
}

/** The word must be in lower case. */
export function kindOf(word: string): Kind {
  if (ASSISTANTS.test(word)) return "strange";
  const tags = tagsOf(word) || tagsOf(word.normalize("NFD").replace(/\p{M}/gu, ""));
  if (/MaleName|FemaleName|FirstName/.test(tags)) return "given";
  if (/LastName|Person/.test(tags)) return "family";
  if (/City|Country|Region|Place|Organization|Demonym/.test(tags)) return "place";
  if (tags) return GRAMMAR.test(tags) ? "grammar" : "common";
  if (word.includes("-")) {
    const kinds = word.split("-").map(kindOf);
    return (
      kinds.find((kind) => kind === "given" || kind === "family") ?? (kinds.includes("common") ? "common" : "strange")
    );
  }
  if (FAMILY_ENDING().test(word)) return "family";
  return ENGLISH_ENDING.test(word) || isBuiltOfWords(word) ? "common" : "strange";
}

const isCommon = (word: string): boolean => /^(?!.*(?:Name|Person|Place|City|Region|Abbreviation))./.test(tagsOf(word));

/** Such as "outputs", "reviewer" and "checklist". */
function isBuiltOfWords(word: string): boolean {
  const stems = [/s$/, /e[sdr]$/, /(?<=e)[dr]$/, /ers$/, /ly$/, /^(?:re|un|pre|sub)/].map((part) =>
    word.replace(part, ""),
  );
  if (stems.some((stem) => stem.length > 3 && isCommon(stem))) return true;
  for (let cut = 4; cut <= word.length - 4; cut++)
    if (isCommon(word.slice(0, cut)) && isCommon(word.slice(cut))) return true;
  return false;
}
