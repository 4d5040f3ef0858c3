/** Bank accounts, and a card's expiry and code. None has a shape of its own, so the words or the card before it decide. */
import { cards } from "./identifiers.js";
import { before, digitsOf, type Span, spansOf } from "./spans.js";

const LABEL_END = String.raw`(?:\W{0,3}(?:number|num|no|nr|is|was|ist|lautet|est|es)\b){0,3}[^\p{L}\d\]]{0,6}[是为は]?$`;

const ACCOUNT = /(?<![\w.,/$€£-])\d{2,20}(?:[ -]\d{2,12}){0,5}(?![\w%]|[.,/]\d)/g;
const ACCOUNT_LABEL = new RegExp(
  String.raw`(?:\b(?:(?:bank|checking|chequing|savings|current|deposit) ?(?:account|acct)|account ?(?:number|num|no|nr|#)|acct|acc no|a/c|routing|aba|sort ?code|bsb|transit number|konto(?:nummer|-?nr)?|blz|(?:numéro de )?compte|(?:número de )?cuenta|rekening(?:nummer)?)|账号|帐号|账户|卡号|口座番号|계좌번호)${LABEL_END}`,
  "iu",
);
/** A ledger has accounts too, but with shorter numbers. */
const BARE_ACCOUNT_LABEL = new RegExp(String.raw`\baccount${LABEL_END}`, "iu");

export function bankAccounts(text: string): Span[] {
  return spansOf(text, "BANK_ACCOUNT", ACCOUNT, (found, start) => {
    const { length } = digitsOf(found);
    if (length < 6 || /^(?:19|20)\d\d-\d\d-\d\d$/.test(found)) return false;
    const lead = before(text, start);
    return ACCOUNT_LABEL.test(lead) || (length >= 8 && BARE_ACCOUNT_LABEL.test(lead));
  });
}

const EXPIRY = /(?<![\w/.-])(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?[1-4]\d(?![\w/-]|\.\d)/g;
const EXPIRY_LABEL =
  /(?:\b(?:exp(?:ir\w{1,5})?|(?:valid|good) (?:thru|through|until|to)|gültig bis)(?: date| on| in| is)*|有效期)\W{0,5}$/i;
/** These are said of little but cards. */
const SURE_EXPIRY_LABEL = /\b(?:exp|expiry|exp(?:iry|iration)? date|(?:valid|good) thru)(?: is)?\W{0,5}$/i;
const CARD_SIGN = /card|visa|amex|\bcv[cv]|karte|卡|\d{4}[ -]?\d{4}[ -]?\d{4}/i;
const CODE = /(?<![\w/.-])\d{3,4}(?![\w/%-]|[.,]\d)/g;
const CODE_LABEL = new RegExp(
  String.raw`(?:\b(?:cv[cvn]2?|ccv|csc|(?:security|card|card verification) (?:code|value)|(?:digits?|code|numbers?) on the back(?: are)?|prüfnummer)(?: code)?|安全码)${LABEL_END}`,
  "iu",
);
/** What may stand between a card's number, its expiry and its code. */
const GAP = /^[\s,;|(-]+(?:(?:and )?(?:the )?code(?: is)?:? )?$/i;
const LONGEST_GAP = 20;
const NEAR = 160;

export function cardDetails(text: string): Span[] {
  const isAboutCard = (start: number): boolean => CARD_SIGN.test(text.slice(Math.max(0, start - NEAR), start + NEAR));
  const followsCard = follower(text, cards(text));
  const expiries = spansOf(text, "CARD_EXPIRY", EXPIRY, (_, start) => {
    const lead = before(text, start);
    return followsCard(start) || SURE_EXPIRY_LABEL.test(lead) || (EXPIRY_LABEL.test(lead) && isAboutCard(start));
  });
  const followsExpiry = follower(text, expiries);
  const isCode = (_: string, start: number): boolean =>
    CODE_LABEL.test(before(text, start)) || (followsExpiry(start) && isAboutCard(start));
  return [...expiries, ...spansOf(text, "CARD_CODE", CODE, isCode)];
}

/** Tells whether what begins at a place comes right after one of the spans. */
function follower(text: string, spans: Span[]): (start: number) => boolean {
  const ends = new Set(spans.map(({ end }) => end));
  return (start) => {
    for (let from = start - 1; from >= start - LONGEST_GAP; from--)
      if (ends.has(from)) return GAP.test(text.slice(from, start));
    return false;
  };
}
