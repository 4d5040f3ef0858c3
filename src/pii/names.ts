/** People's names in Latin script: runs of capitalised words, judged by what the words are and what stands around them. */
import { ALSO_A_WORD, isAlsoThing, isAlsoWord } from "./lexicon.js";
import { before, type Span } from "./spans.js";
import { markThings } from "./things.js";
import { isNameLike, LIST_GAP, type Word, wordsOf } from "./words.js";

const LONGEST_NAME = 5;
const PARTICLE = /^(?:van|von|de|der|den|del|della|di|da|dos|du|la|le|bin|ibn|al|ter)$/;
const TITLE = /^(?:mr|mrs|ms|mx|miss|dr|prof|professor|sir|dame|rev|herr|frau|mme|sra?)$/;
/** After these, any capitalised word is a name. */
const SURE_CUE =
  /\b(?:(?:mr|mrs|ms|mx|dr|prof|herr|frau|mme)\.? |(?:my|his|her|their|your|whose) (?:\w{4,6} )?name(?: is| was|'s|:) |(?:(?:first|last|full|given|family|maiden|middle|patient|customer|client|employee|contact) ?|sur)name["']?(?:: ?| is )["']?)$/i;
/** After these, a word that is not plain English is one. */
const CUE =
  /\b(?:name[ds]?|(?:call(?:s|ed)?|named) (?:me|him|her)|dear|hi|hello|hey|thanks|regards|sincerely|i am|i'm|miss|patient|nurse|doctor|customer|author|signed|attn|said|says|told|asked|met|(?:spoke|talked|speak|talk) (?:to|with)|(?:written|directed|reported|reviewed|sung) by|son|daughter|wife|husband|mother|father|brother|sister|friend|colleague|partner|child|kid)["']?[,:?]?\s{1,3}["']?$/i;
const RELATIVE =
  "wife|husband|spouse|partner|fianc[eé]e?|(?:boy|girl)?friend|(?:grand|step)?(?:son|daughter|mother|father|child)|mum|mom|dad|brother|sister|aunt|uncle|cousin|niece|nephew|kid|neighbou?r|(?:room|flat|house)mate|colleague|coworker|boss|manager|landlord|landlady|tenant|carer|lawyer|solicitor|accountant|assistant";
/** Words that bring in a person, also in text without capitals. */
const INTRODUCTION = new RegExp(
  String.raw`\b(?:(?:my|his|her|our|their|your) (?:\w{2,8} )?(?:${RELATIVE})(?:'s name)?(?: is|,)?|(?:calls?|called|named) (?:me|him|her)|(?:spoke|spoken|speak|speaking|talked|talk|talking|chatted) (?:to|with)|(?:under|in) the name(?: of)?|on behalf of|account holder(?: is|:)?) \(?$`,
  "i",
);
/** These bring in a person as often as a thing, so the word must be known as a name. */
const WEAK_INTRODUCTION =
  /\b(?:this is|it'?s|i'?m|i am|hi|hello|hey|dear|thanks|thank you|thx|tell|told|ask|asked|ping|cc|with|from|and),? $/i;
/** Where letters, minutes and forms put a person. */
const ROLE = new RegExp(
  String.raw`(?:^|[\n.|] ?)[*\s-]{0,4}(?:from|to|b?cc|attendees?|present|apologies|participants?|owner|assignee|action|contact|candidate|applicant|employee|speaker|chair|${RELATIVE})\*{0,2}:\*{0,2} $|\b(?:(?:approved|prepared|signed|submitted|sent|raised|taken|seen|requested|interviewed) by|(?:re)?assigned to|(?:follow(?:ed)? up|meeting|check|checked) with|loop in|cc) $|\b(?:best|cheers|wishes|faithfully|truly|yours|thank you),? ?\n{1,2}$`,
  "i",
);
/** What only people do, and how they are addressed. */
const DEED =
  /^(?:(?: ha[sd]| also| then)? (?:mentioned|agreed|disagreed|explained|suggested|complained|apologi[sz]ed|thinks|thought|believes|feels|felt|wants|wanted|phoned|rang|emailed|called me|attended|resigned|retired|married|promised|spoke)\b|, (?:can|could|would|will|do|did|are) (?:you|I|we)\b|, please\b| and I\b|['’]s (?:birthday|email|phone|address|family|parents|manager)\b)/;
const CUE_AFTER =
  /^(?:,? (?:said|says|asked|replied|wrote|told|who|was born|lives|died)\b|['’]s (?:mother|father|wife|husband|son|daughter))/;
const NOT_A_PERSON =
  /^(?:inc|ltd|llc|plc|gmbh|corp|corporation|company|co|group|bank|university|college|institute|foundation|hospital|clinic|school|systems|technologies|solutions|services|labs?|street|st|avenue|road|river|lake|island|city|county|airport|station)$/;

export function names(text: string): Span[] {
  const words = wordsOf(text);
  markThings(text, words);
  const spans: Span[] = [];
  const parts = new Set<string>();
  for (let index = 0; index < words.length; index++) {
    const name = words[index]?.isCapital ? capitalName(text, words, index) : lowerName(text, words, index);
    const [first, last] = [name[0], name.at(-1)];
    if (!first || !last) continue;
    spans.push({ type: "PERSON", start: first.start, end: last.end });
    for (const word of name) if (isNameLike(word) && (word.isCapital || word.kind !== "strange")) parts.add(word.text);
    index += name.length - 1;
  }
  // Someone who was named in full is later named in part.
  const mentions = words.filter((word, index) => parts.has(word.text) || isListedWith(text, words, index, parts));
  return [...spans, ...mentions.map(({ start, end }) => ({ type: "PERSON", start, end }))];
}

/** As "Kónya" is in "Kónya, Becker and Smith". */
function isListedWith(text: string, words: Word[], index: number, known: Set<string>): boolean {
  const [previous, word, next] = [words[index - 1], words[index], words[index + 1]];
  if (!word?.isCapital || word.kind !== "strange") return false;
  const follows = previous && known.has(previous.text) && LIST_GAP.test(text.slice(previous.end, word.start));
  return Boolean(follows || (next && known.has(next.text) && LIST_GAP.test(text.slice(word.end, next.start))));
}

/** The words from `index` that follow each other and pass the test. */
function runOf(text: string, words: Word[], index: number, test: (word: Word) => boolean): Word[] {
  const run: Word[] = [];
  for (const word of words.slice(index, index + LONGEST_NAME)) {
    const last = run.at(-1);
    const gap = last ? text.slice(last.end, word.start) : " ";
    if (!test(word) || !(gap === " " || (last?.kind === "initial" && /^\. ?$/.test(gap)))) break;
    run.push(word);
  }
  for (let last = run.at(-1); last && (last.kind === "initial" || PARTICLE.test(last.text)); last = run.at(-1))
    run.pop();
  return run;
}

function capitalName(text: string, words: Word[], index: number): Word[] {
  const fits = (word: Word): boolean =>
    PARTICLE.test(word.text) || (word.isCapital && word.kind !== "grammar" && !TITLE.test(word.lower));
  const run = runOf(text, words, index, fits);
  const [first, second] = run;
  if (!first) return [];
  const lead = before(text, first.start);
  if (SURE_CUE.test(lead)) return run;
  if (run.some((word) => NOT_A_PERSON.test(word.lower))) return [];
  const tail = text.slice(first.end, first.end + 24);
  const isShouted = !/\p{Ll}/u.test(first.text);
  if (first.kind === "initial") return text[first.end] === "." && run.at(-1)?.kind === "family" ? run : [];
  if (second?.kind === "initial" && (isNameLike(first) || (text[second.end] === "." && run.slice(2).some(isNameLike))))
    return run;
  const isIntroduced = INTRODUCTION.test(lead) || ROLE.test(lead);
  // A given name may be an ordinary word, as in "Hope Okafor".
  if (!isNameLike(first)) return INTRODUCTION.test(lead) && !isShouted && first.kind === "common" ? run : [];
  if (second) {
    if (first.kind === "given") return isShouted && !isNameLike(second) ? [] : run;
    const rest = run.slice(1).filter((word) => !PARTICLE.test(word.text));
    if (rest.every(isNameLike) || CUE.test(lead) || isIntroduced) return run;
  }
  const next = words[index + 1];
  // As forms have it: "SMITH, JOHN".
  if (isShouted && first.kind === "family" && next?.kind === "given" && next.isCapital && tail.startsWith(", "))
    return [first, next];
  if (isShouted || /\b(?:the|an?|in) $/i.test(lead)) return [];
  if (CUE.test(lead) || isIntroduced || CUE_AFTER.test(tail) || DEED.test(tail)) return [first];
  if (first.kind === "strange" || second) return [];
  return ALSO_A_WORD.test(first.lower) && !/[\p{L},] $/u.test(lead) ? [] : [first];
}

/** Text typed without capitals needs more: two words of which one is known as a name, or a cue. */
function lowerName(text: string, words: Word[], index: number): Word[] {
  const word = words[index];
  if (!word || !isNameLike(word) || /^\p{Lo}/u.test(word.text)) return [];
  const run = runOf(
    text,
    words,
    index,
    (one) => !one.isCapital && (isNameLike(one) || one.kind === "initial" || PARTICLE.test(one.text)),
  );
  const lead = before(text, word.start);
  if (SURE_CUE.test(lead)) return run;
  const isSurely = (one: Word | undefined, kind: Word["kind"]): boolean =>
    one?.kind === kind && one.text.length > 2 && !isAlsoWord(one.lower);
  // Slang and slips of the finger are strange words too, but seldom long ones.
  if (
    INTRODUCTION.test(lead) &&
    (run.length > 1 || (!isAlsoWord(word.lower) && (word.kind !== "strange" || word.text.length > 3)))
  )
    return run;
  if (WEAK_INTRODUCTION.test(lead) && isSurely(word, "given") && !isAlsoThing(word.lower)) return run;
  if (run.length === 2 && word.text.length > 3 && !isAlsoWord(word.lower) && isSurely(run[1], "family")) return run;
  const isFull = run.length > 1 && word.kind === "given" && word.text.length > 3 && !ALSO_A_WORD.test(word.lower);
  return isFull || (run[1]?.kind === "initial" && run.length > 2) ? run : [];
}
