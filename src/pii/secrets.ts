/** Passwords and keys: by the word that stands before them, and keys also by their makers' prefixes. */
import { kindOf } from "./lexicon.js";
import type { Span } from "./spans.js";

const PREFIXED = [
  String.raw`[spr]k[-_](?=[\w-]{0,200}\d)[\w-]{20,300}`,
  String.raw`(?:gh[pousr]|github_pat|hf|npm|gsk|whsec|shpat|dop_v1)_\w{20,300}`,
  String.raw`(?:glpat|xox[abeprs]|xapp|xai|pypi)-[\w-]{20,300}`,
  String.raw`A[KS]IA[A-Z\d]{16}`,
  String.raw`AIza[\w-]{35}`,
  String.raw`SG\.[\w-]{16,40}\.[\w-]{16,80}`,
  String.raw`eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]{8,2000}`,
];
const KEY = new RegExp(String.raw`(?<![\w-])(${PREFIXED.join("|")})(?![\w-])`, "dg");
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{1,4}([A-Za-z\d+/=\s]{40,8000}[A-Za-z\d+/=])/dg;
const LABELLED_KEY =
  /(?:(?:api|access|secret|private|licen[cs]e|account|subscription)[ _-]?key|secret|token|bearer|authorization: basic)["'`*]{0,2}(?: is| was)?[ \t]{0,4}[:=]?[ \t"'`*]{0,5}(?<![a-z])([\w+/.~-]{15,500}[\w+/]={0,2})/dgi;

const PASSWORD_WORD =
  "(?:pass ?(?:word|phrase|code)|passwor[dt]|kennwort|mot de passe|contraseña|wachtwoord|senha|(?<![a-z])(?:passwd|pwd|pw)|密码|密碼|パスワード|비밀번호)";
/** What joins it to its value, the value in quotes, and the value without. */
const PASSWORD = new RegExp(
  String.raw`${PASSWORD_WORD}(?![a-z])["'*]{0,2}((?: (?:for|on|of) [\w .@-]{1,30}?)?(?:[ \t]{0,4}[:=]\*{0,2}| (?:is|was|ist|est|es|to)(?: now| still)?:? |是|为|は)| )[ \t]{0,4}(?:["'“‘\x60]([^"'”’\x60\n]{3,100})["'”’\x60]|([^\s"'\x60，。]{3,100}))`,
  "dgi",
);
const IN_URL = /:\/\/[^\s/:@]{0,100}:([^\s/@]{3,100})@/dg;
const PIN = /(?<![a-z])pin(?:[ _](?:code|number))?["']?(?: is| was|:|=)? {0,2}["']?(\d{4,8})(?![\w-]|[.,]\d)/dgi;
/** Code, a blank to fill in, or something that is hidden already. */
const NO_VALUE =
  /^(?:[<{[\]($%*•]|x+$|\.{3}|(?:string|str|text|true|false|null|none|undefined|required|optional|redacted|password|secret|yes)\W*$|your[\W_]|[\w.]+[([]|(?:process|os|env|self|this|config|req|user)\.)/i;
/** What people say about a password. */
const STATE =
  /^(?:\w+(?:ed|ing)|wrong|incorrect|correct|invalid|valid|weak|strong|right|fine|okay|new|old|long|short|blank|empty|lost|forgotten|stolen|safe|secure|insecure|unknown|different|mandatory|reset|set|sent|gone|below|above|here|case-sensitive)$/i;

export function apiKeys(text: string): Span[] {
  const isRandom = (value: string): boolean =>
    /\d[^\d]+\d/.test(value) && /[a-z]/i.test(value) && !/^[\d:.TZ-]+$|\.[a-z]{2,4}$/.test(value);
  return [
    ...valuesOf(text, "API_KEY", KEY),
    ...valuesOf(text, "API_KEY", PRIVATE_KEY),
    ...valuesOf(text, "API_KEY", LABELLED_KEY, isRandom),
  ];
}

export function passwords(text: string): Span[] {
  return [
    ...Array.from(text.matchAll(PASSWORD)).flatMap((match) => passwordIn(text, match)),
    ...valuesOf(text, "PASSWORD", IN_URL, (value) => !NO_VALUE.test(value) && !/^pass$/i.test(value)),
    ...valuesOf(text, "PASSWORD", PIN),
  ];
}

function passwordIn(text: string, match: RegExpExecArray): Span[] {
  const [, link = "", quoted, bare = ""] = match;
  const [start = 0] = match.indices?.[quoted === undefined ? 3 : 2] ?? [];
  const span = (value: string): Span[] => [{ type: "PASSWORD", start, end: start + value.length }];
  const value = quoted ?? bare.replace(/[.,;:)]+$/, "");
  // A password may begin with a sign, as a blank does, but a blank has no digit.
  const isBlank = NO_VALUE.test(value) && !/^[$%*][^{(]*\d/.test(value);
  if (value.length < 3 || isBlank) return [];
  if (quoted !== undefined) return span(value);
  const isUnlikeWords = /\d.*[a-z]|[a-z].*\d|^\d{4,}$|[a-z][!@#$%^&*+=?]+[a-z]/i.test(value);
  if (isUnlikeWords) return /^\d+-[a-z]+$/.test(value) ? [] : span(value);
  if (!/[:=]|is|was/.test(link) || STATE.test(value)) return [];
  // Plain words count only where they end their line or sentence: one after "is", and a few after a colon.
  const words = /[:=]/.test(link)
    ? /^[^\s.,;|]+(?: [a-z]+){0,4}(?= *(?:[.,;|\n]|$))/
    : /^[^\s.,;]+(?= *(?:[.,;\n]|$|and |but ))/;
  const [phrase] = words.exec(text.slice(start, start + 120)) ?? [];
  return phrase?.split(" ").every((word) => kindOf(word.toLowerCase()) !== "grammar") ? span(phrase) : [];
}

/** The first group of each match. The pattern needs the flag `d`. */
export function valuesOf(text: string, type: string, pattern: RegExp, test = (_value: string) => true): Span[] {
  return Array.from(text.matchAll(pattern)).flatMap(({ 1: value, indices }) => {
    const [start = 0, end = 0] = indices?.[1] ?? [];
    return value !== undefined && test(value) ? [{ type, start, end }] : [];
  });
}
