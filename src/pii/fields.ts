/** What the name of a field or a column says about its values. A label is put before a value, where the rules look for cues. */

/** These hold for the fields within, as in `{ phone: { home } }`. */
const TOPICS: [label: string, names: RegExp][] = [
  ["phone", /phone|\b(?:tel|tel[eé]fon\w{0,6}|mobile?|mob|cell|fax|msisdn|whatsapp)s?\b/],
  ["born", /birth|\b(?:d ?o ?b|born|bday|geburts(?:datum|tag)|geboren|naissance|nacimiento|nascita)\b/],
  ["ssn", /\b(?:ssn|social security)\b/],
  ["passport", /\b(?:passport|national id|driv(?:er ?s?|ing) licen[sc]e)\b/],
];
/** A field that is about something else, wherever it is. */
const ASIDE =
  /\b(?:price|cost|total|amount|count|size|duration|sku|serial|model|order|timestamp|at|created|updated|verified|issued|expir\w{1,5})$/;
const NAME_PART = /^(?:first|last|middle|given|family|maiden|full)$/;
const TELLING = /name|\b(?:patient|customer|author|card|cc|nhs|mrn|tax|zip|post(?:al)? ?code|licen[sc]e|insurance)\b/;

/** Fields in which even a short number is personal. */
const SECRET =
  /\b(?:cv[cvn]|security code|pin|pass ?(?:word|code|phrase)|pwd|account|acct|routing|sort code|exp|expir\w{1,5}|api key|token|secret)\b/;

/** Fields whose values are often called as people are. */
export const IMPERSONAL = "city|town|state|province|region|country|language|product|brand";
const IMPERSONAL_FIELD = new RegExp(`\\b(?:${IMPERSONAL})(?: name)?$`);
/** Fields that leave it to their neighbours to say what they hold, as in `{ type: "phone", value }`. */
export const VAGUE = /^(?:value|number|text|date)$/i;

/** The label of the field `name`, within one whose label is `outer`. */
export function labelOf(name: string, outer = ""): string {
  const words = name
    .slice(-40)
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .replace(/\P{L}+/gu, " ")
    .trim()
    .toLowerCase();
  if (ASIDE.test(words)) return words;
  const topic = TOPICS.find(([, names]) => names.test(words))?.[0];
  if (topic) return topic;
  if (/\bnames?$/.test(outer) && NAME_PART.test(words)) return `${words} name`;
  return isTopic(outer) && !TELLING.test(words) && !isImpersonal(words) ? outer : words;
}

export const isTopic = (label: string): boolean => TOPICS.some(([topic]) => topic === label);

/** Whether some rule would take the label as a cue. */
export const isTelling = (label: string): boolean => isTopic(label) || TELLING.test(label) || isSecret(label);

export const isSecret = (label: string): boolean => SECRET.test(label);

export const isImpersonal = (label: string): boolean => IMPERSONAL_FIELD.test(label);
