/** Phone numbers. Local ones look like many other numbers, so the words around them decide. */
import { NUMERIC_DATE } from "./identifiers.js";
import { before, digitsOf, type Span, spansOf } from "./spans.js";

const PHONE =
  /(?<![A-Za-z\d#$€£¥+]|\d[.,:/]|[A-Za-z\d]-)(?:\+ ?)?(?:\d{1,4}[ .-]?)?(?:\(\+?\d{1,5}\)[ .-]?)?\d{1,15}(?:[ .-]\d{1,8}){0,6}?(?: ?(?:x|ext\.?) ?\d{1,6})?(?![A-Za-z\d%]|[.,:/-]\d| \d{2,8}(?![A-Za-z\d%]|[,:/]\d)|-[a-f\d]{4}\b)/g;
const CUE =
  /phone|\b(?:tel|fax|mobile|mob|cell|call(?:s|ed|ing)?|dial|ring|text|sms|whatsapp|contact|reach|messages?|answer(?:s|ing)?|landline|office|desk)\b/i;
/** In other languages. */
const FOREIGN_CUE =
  /(?:\b(?:t[eé]l[eé]fon\w{0,8}|telefoon\w{0,6}|tél|handy\w{0,6}|rufnummer|m[oó]vil|cel+ular|portable)|телефон|тел|电话|電話|手机|手機|致电|拨打|联系方式|传真|携帯|連絡先|전화|연락처|휴대폰)[^\d\n]{0,8}$/i;
/** Chinese writes a mobile number as eleven bare digits. An order's number or a sum says what it is. */
const CHINESE_MOBILE = /^1[3-9]\d{9}$/;
const HAN = /[\u4e00-\u9fff]/;
const CHINESE_OTHER = /(?:[单單编編票]号|[单單編]號|金额)[^\d]{0,2}$|^ ?[元件个人次]/;
/** Right before the number, these leave no doubt. */
const SURE_CUE =
  /(?:phone|\b(?:tel|fax|mobile|cell|call|dial|ring|whatsapp|(?:my|his|her|their|our|your) number))(?:\W{1,3}(?:number|no|me|us|him|her|them|back|is|on|at)){0,3}\W{1,4}$/i;
const NOT_A_PHONE = new RegExp(
  String.raw`^(?:(?:${NUMERIC_DATE})(?!\d)|(?:(?:19|20)\d\d[ -]?){2,4}$|\d+\.\d+$|97[89]-|\d{1,3}(?:\.\d{1,3}){3}$)`,
);
const OTHER_LABEL =
  /\b(?:total|count|amount|sum|price|cost|budget|revenue|population|length|sizes?|dimensions|quantity|qty|order|invoice|sku|part|serial|ticket|batch|tracking|isbn)(?:\W{1,3}(?:number|no|id|is|was|of|are|were)){0,2}\W{1,4}$/i;
const UNIT =
  /^ ?(?:[$€£]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|[kmµ]?[gm]|cm|ml|[KMGTk]i?B|[kMG]?(?:Wh?|Hz)|lbs?|ft|rpm|ms|px|per|people|units|items|bytes|tonnes|tons|dollars|euros|pounds)(?![\p{L}\d'’-]))/u;
const PLURAL =
  /^ (?!(?:this|thanks|always|unless|perhaps|sometimes|works|rings|belongs|seems|goes|does|\w+days)\b)[a-z]{3,}s\b/;
const THOUSANDS = /^[1-9]\d{0,2}(?:[ .]\d{3})+$/;
const ROUND = /^[1-9][\d .]*000$|^\d+0-\d+00$/;

export function phones(text: string): Span[] {
  return spansOf(text, "PHONE", PHONE, (found, start) => {
    if (found.length < 7) return false;
    const [lead, tail] = [before(text, start), text.slice(start + found.length, start + found.length + 24)];
    // A column of numbers with a gap in it is often exported as decimals.
    const number = found.replace(SURE_CUE.test(lead) ? /\.0$| ?(?:x|ext).*/ : / ?(?:x|ext).*/, "");
    const { length } = digitsOf(number);
    if (length < 7 || length > 15 || NOT_A_PHONE.test(number)) return false;
    if (number.includes("(")) return !/^\((?:19|20)\d\d\)/.test(number);
    if (number.startsWith("+")) return length >= 8;
    if (SURE_CUE.test(lead) || FOREIGN_CUE.test(lead)) return true;
    if (CHINESE_MOBILE.test(digitsOf(number)) && HAN.test(lead + tail))
      return !CHINESE_OTHER.test(lead) && !CHINESE_OTHER.test(tail.slice(0, 2));
    if (OTHER_LABEL.test(lead) || isQuantity(number, tail)) return false;
    // After the number, a cue counts only within the same field.
    if (CUE.test(lead) || CUE.test(tail.slice(0, 12).replace(/".*/s, ""))) return /\D/.test(number) || length <= 12;
    return !/^ ?[A-Z]{3}\b/.test(tail) && looksDialled(number, length);
  });
}

function isQuantity(number: string, tail: string): boolean {
  if (number.startsWith("0")) return false;
  const isFigure = /^\d+$/.test(number) || THOUSANDS.test(number);
  return UNIT.test(tail) || ROUND.test(number) || (isFigure && PLURAL.test(tail));
}

/** Without a cue, only what a list of figures would not look like. */
function looksDialled(number: string, digits: number): boolean {
  const groups = number.split(/[ .-]/);
  if (groups.slice(1).some((group) => group.length < 2) || /^(?:19|20)\d\d-/.test(number)) return false;
  if (number.startsWith("0")) return digits >= 9 && (groups.length > 1 || (digits <= 11 && number[1] !== "0"));
  if (THOUSANDS.test(number) && digits !== 9) return false;
  const isList =
    number.includes(" ") && groups.every((group) => group.length === groups[0]?.length && group.length !== 3);
  return (groups.length >= 3 && digits >= 8 && digits <= 13 && !isList) || /^[2-9]\d\d-\d{4}$/.test(number);
}
