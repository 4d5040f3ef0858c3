/** What changed between two values: by line, and by word within lines that were reworded. */
import { type Change, diffLines, diffWordsWithSpace } from "diff";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted, outline } from "./words.js";

const PATIENCE = { timeout: 400 };
const AROUND = 2;

interface Block {
  sign: string;
  text: string;
}

export function Diff({ before, after }: { before: unknown; after: unknown }) {
  const [old, now] = [before, after].map((value) => outline(value).replaceAll("\r\n", "\n").replace(/\n?$/, "\n")) as [
    string,
    string,
  ];
  return useMemo(() => {
    if (old === now) return <p class="muted">Nothing has changed.</p>;
    const blocks = diffLines(old, now, PATIENCE)?.map(({ added, removed, value }) => ({
      sign: added ? "+" : removed ? "-" : " ",
      text: value.replace(/\n$/, ""),
    }));
    return (
      <Blocks
        blocks={
          blocks ?? [
            { sign: "-", text: old },
            { sign: "+", text: now },
          ]
        }
      />
    );
  }, [old, now]);
}

/** For lines that already begin with `-`, `+` or a space. */
export function Patch({ text }: { text: string }) {
  const blocks: Block[] = [];
  for (const line of text.split("\n").filter((one) => !one.startsWith("\\"))) {
    const [, sign = " ", rest = ""] = /^([-+ ])?(.*)/s.exec(line) ?? [];
    const last = blocks.at(-1);
    if (last?.sign === sign) last.text += `\n${rest}`;
    else blocks.push({ sign, text: rest });
  }
  return <Blocks blocks={blocks} />;
}

function Blocks({ blocks }: { blocks: Block[] }) {
  const draw = ({ sign, text }: Block, index: number): ComponentChildren => {
    if (sign === " ") return <Unchanged key={index} text={text} />;
    const isAdded = sign === "+";
    const other = blocks[index + (isAdded ? -1 : 1)];
    const words =
      other && other.sign !== " " && text.length + other.text.length < 20_000
        ? diffWordsWithSpace(isAdded ? other.text : text, isAdded ? text : other.text, { timeout: 50 })
        : undefined;
    const marked = words && marking(words.filter((word) => !(isAdded ? word.removed : word.added)));
    const Tag = isAdded ? "ins" : "del";
    return (
      <Tag key={index}>
        <span class="unseen">{isAdded ? "Added: " : "Removed: "}</span>
        {marked ?? text}
      </Tag>
    );
  };
  return <div class="diff">{blocks.map(draw)}</div>;
}

/** Changed words that only spaces part are marked as one phrase. */
function marking(words: Change[]): ComponentChildren[] {
  const isChanged = (word: Change | undefined): boolean => Boolean(word?.added || word?.removed);
  const phrases: { isMarked: boolean; text: string }[] = [];
  for (const [at, word] of words.entries()) {
    const last = phrases.at(-1);
    const isMarked =
      isChanged(word) || (/^ +$/.test(word.value) && Boolean(last?.isMarked) && isChanged(words[at + 1]));
    if (last?.isMarked === isMarked) last.text += word.value;
    else phrases.push({ isMarked, text: word.value });
  }
  return phrases.map(({ isMarked, text }, at) => (isMarked ? <mark key={at}>{text}</mark> : text));
}

function Unchanged({ text }: { text: string }) {
  const [isOpen, open] = useState(false);
  const lines = text.split("\n");
  if (isOpen || lines.length <= AROUND * 2 + 3) return <div>{text}</div>;
  return (
    <>
      <div>{lines.slice(0, AROUND).join("\n")}</div>
      <button type="button" onClick={() => open(true)}>
        Show {counted(lines.length - AROUND * 2, "unchanged line")}
      </button>
      <div>{lines.slice(-AROUND).join("\n")}</div>
    </>
  );
}
