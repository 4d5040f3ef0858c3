/** What kind of word a word is, by the word list of the compromise library and by its ending. */
import { libraries } from "../packaging/libraries.cjs";
import { lazily } from "./spans.js";

/** `thing` is the name of a place, a company or a product. `strange` is neither listed nor built like an English word. */
export type Kind = "given" | "family" | "thing" | "grammar" | "common" | "strange";

type Lexicon = Record<string, string | string[] | undefined>;

const GRAMMAR =
  /Determiner|Pronoun|Preposition|Conjunction|Copula|Modal|QuestionWord|Possessive|Expression|WeekDay|Month/;
const ENGLISH_ENDING =
  /^[a-z]{2,}(?:[ts]ions?|ments?|ness|it(?:y|ies)|ings?|[ai]ble|ives?|ous|ful|less|ships?|ists?|isms?|[ae]nc[ey]s?|olog(?:y|ies)|ics|[it][ac]al|ized?|ated?|tures?|ware|ories|ory|ary|ally|[ic][ea]nts?|[oe][nr]al|[gmt]ic|sites?|text|put|flows?|space|ucts?|istry|naire)$/;
const FAMILY_ENDING = lazily(
  String.raw`^(?:mc\p{L}{3,}|o['’]\p{L}{3,}|\p{L}{3,}(?:ov[aá]|eva|[oe]v|sk[iy]|ska|cki|wicz|czyk|[oe]vi[cć]h?|ić|enko|escu|sson|dóttir|[dlnrs]sen|nen|ström|qvist|gren|berg|stein|mann|poulos|shvili|dze|[nlrd]ez|moto|mura|yama|guchi|shima))$`,
  "u",
);

/** Prompts name these far more often than they name people who are called so. */
const ASSISTANTS = /^(?:claude|alexa|siri)$/;

/** As people type in a chat. */
const CHAT =
  /^(?:(?:has|have|had|is|are|was|were|do|does|did|ca|wo|could|would|should|ai)nt|(?:i|you|we|they)ve|(?:you|they)re|(?:that|what|there|he|she|who)s|im|pl[sz]|thx|btw|fyi|asap|lol|idk|tbh|gonna|wanna|gotta|dunno|kinda|cuz|bc|ur|tho)$/;

/** Makers, products and languages that the library's list lacks, and that few people are called. */
const PRODUCTS = new Set(
  `adobe airbnb android angular ansible anthropic apache asus atlassian audi azure bitbucket bluetooth bosch canva cloudflare
  coolpix debian deno docker dropbox elasticsearch elixir erlang fedora figma firebase firefox fortran fujitsu garmin github gitlab
  gmail golang grafana hadoop haskell heroku huawei hyundai ikea jira jupyter kotlin kubernetes laravel lenovo linux logitech lua
  matlab mozilla netlify nginx nikon nintendo nvidia okta panasonic perl photoshop postgres prometheus python redis
  salesforce scala shopify siemens spotify sqlite svelte terraform tesla trello twilio ubuntu vercel volvo vue webpack
  xbox xiaomi zendesk afrikaans amharic bahasa cantonese catalan creole esperanto farsi gujarati hebrew hindi kannada khmer
  malayalam mandarin marathi pashto punjabi quechua sanskrit swahili tagalog tamil telugu urdu yiddish yoruba zulu`.split(
    /\s+/,
  ),
);
/** Products, languages and places that are called as people are. */
const NAMESAKES =
  /^(?:ada|cassandra|chad|charlotte|django|hugo|jasmine|jenkins|julia|kafka|loki|mercedes|pascal|travis|watson)$/;
/** As in "Mark the date" and "Will you come?". */
export const ALSO_A_WORD =
  /^(?:mark|will|bill|grant|chase|pat|rob|sue|max|art|hope|ray|guy|rich|grace|dean|miles|page|long|skip)$/;
const THING = /City|Country|Region|Place|Organization|Demonym/;

let model: { one: { lexicon: Lexicon }; two: { switches: Lexicon } } | undefined;
let atlas: Set<string> | undefined;

/** Loaded on first use, and synchronously, so that masking never reorders events. */
function tagsOf(word: string, list: "lexicon" | "switches" = "lexicon"): string {
  model ??= libraries.compromise().model() as NonNullable<typeof model>;
  const tags = list === "lexicon" ? model.one.lexicon : model.two.switches;
  return Object.hasOwn(tags, word) ? String(tags[word]) : "";
}

const unaccented = (word: string): string => word.normalize("NFD").replace(/\p{M}/gu, "");

/** The cities that time zones are named for. */
function isInAtlas(name: string): boolean {
  atlas ??= new Set(
    Intl.supportedValuesOf("timeZone").map((zone) => zone.replace(/.*\//, "").replaceAll("_", " ").toLowerCase()),
  );
  return atlas.has(name);
}

/** For several words in lower case, such as "buenos aires". */
export function isKnownThing(phrase: string): boolean {
  const plain = unaccented(phrase);
  return THING.test(tagsOf(plain)) || isInAtlas(plain);
}

/** Such as "jordan" and "julia", which only the words around them can tell from a person. */
export function isAlsoThing(word: string): boolean {
  return NAMESAKES.test(word) || tagsOf(word, "switches").includes("Place") || isInAtlas(word);
}

/** Whether a word of someone's name, in lower case, may as well be an ordinary one. */
export function isAlsoWord(word: string): boolean {
  const kind = kindOf(word);
  return (
    kind === "common" ||
    kind === "grammar" ||
    ALSO_A_WORD.test(word) ||
    /Noun|Verb|Adj|Date/.test(tagsOf(word, "switches"))
  );
}

/** The word must be in lower case. */
export function kindOf(word: string): Kind {
  if (ASSISTANTS.test(word)) return "strange";
  if (CHAT.test(word)) return "grammar";
  if (PRODUCTS.has(word)) return "thing";
  // "Ján" is not the month, and "Bé" not the verb.
  const tags = tagsOf(word) || (GRAMMAR.test(tagsOf(unaccented(word))) ? "" : tagsOf(unaccented(word)));
  if (/MaleName|FemaleName|FirstName/.test(tags)) return "given";
  if (/LastName|Person/.test(tags)) return "family";
  if (THING.test(tags)) return "thing";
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
