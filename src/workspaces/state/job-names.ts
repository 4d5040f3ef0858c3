/** What a job may be called. Its name is its folder's, so it has to suit every system that the workspace may be copied to. */
import { StepwellError } from "../../errors.js";

const LONGEST = 100;
/** Of a name that is made from other text, which leaves room for a number after it. */
const LONGEST_MADE = 48;
/** Most file systems allow 255. */
const MOST_BYTES = 240;
const RESERVED = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;

/** Why a job or a batch cannot have this name, as a sentence. Nothing if it can. */
export function nameFault(name: string): string | undefined {
  if (name.trim() === "") return "It is empty.";
  if (/[<>:"/\\|?*\p{Cc}\p{Cs}]/u.test(name)) return 'A name cannot hold < > : " / \\ | ? * or control characters.';
  if (/^[.\s]|[.\s]$/.test(name)) return "A name cannot begin or end with a dot or a space.";
  if (RESERVED.test(name)) return "Windows keeps that name for a device.";
  if (name.length > LONGEST || Buffer.byteLength(name) > MOST_BYTES) return `A name has ${LONGEST} characters at most.`;
  return undefined;
}

/** As near to the text as a folder's name can be. It may be empty. */
export function nameFrom(text: string): string {
  const safe = text.normalize("NFC").replace(/[\\/:*?"<>|\p{Cc}\p{Cs}\p{Cf}]+/gu, "-");
  const short = [...safe.replace(/^[\s.~#-]+/, "")].slice(0, LONGEST_MADE).join("");
  return short
    .replace(/[\s.~-]+$/, "")
    .replace(RESERVED, (whole, device: string) => `${device}_${whole.slice(device.length)}`);
}

/** Throws unless `name` is `NAME` or `BATCH/NAME`. */
export function checkJobName(name: string): void {
  const parts = typeof name === "string" ? name.split("/") : [""];
  const fault =
    parts.map(nameFault).find(Boolean) ??
    (parts.length > 2 ? "Write NAME, or BATCH/NAME for one of a batch." : undefined);
  if (fault) throw badName(name, fault);
}

export function badName(name: string, fault: string): StepwellError {
  return new StepwellError("bad_usage", `${JSON.stringify(name)} cannot name a job. ${fault}`);
}

export function batchOf(name: string | undefined): string | undefined {
  return name?.includes("/") ? name.split("/")[0] : undefined;
}
