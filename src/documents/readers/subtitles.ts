/** WebVTT and SubRip transcripts: a paragraph for each cue, with its time and its speaker. */
import { Unreadable } from "../limits.js";
import { type Block, marker, paragraph } from "./blocks.js";
import { textOf, treeBuilder } from "./xml.js";

const TIMING = /^\s*(?:(\d+):)?(\d\d?):(\d\d)(?:[.,]\d+)?\s*-->/;
/** Any other `<` is text. */
const TAG = /<\/?(?:[biuc]|v|font|lang|ruby|rt|\d[\d:.]+)(?:[. ][^<>]*)?>|\{\\an\d\}/gi;

export function readSubtitles(text: string, format: "vtt" | "srt"): Block[] {
  const lines = text.split("\n");
  if (!lines.some((line) => TIMING.test(line)) && !/^\s*WEBVTT/.test(text))
    throw new Unreadable(
      "it has no cue with a time, so it is not the transcript that its name says. Rename it to .txt.",
    );
  const cues: { time: string | undefined; lines: string[] }[] = [];
  let isRemark = false;
  for (const [index, line] of lines.entries()) {
    const [timing, hours = "0", minutes = "", seconds] = TIMING.exec(line) ?? [];
    const isFirst = !lines[index - 1]?.trim();
    const isId = TIMING.test(lines[index + 1] ?? "") && (isFirst || /^\d+\s*$/.test(line));
    if (timing) cues.push({ time: `${hours.padStart(2, "0")}:${minutes.padStart(2, "0")}:${seconds}`, lines: [] });
    if (timing || isFirst) isRemark = format === "vtt" && /^(WEBVTT|NOTE|STYLE|REGION)\b/.test(line);
    if (timing || isId || isRemark || line.trim() === "") continue;
    if (cues.length === 0) cues.push({ time: undefined, lines: [] });
    cues.at(-1)?.lines.push(line.trim());
  }
  return cues.flatMap(({ time, lines }) => {
    const said = lines
      .join(" ")
      .replace(/<v(?:\.[^\s<>]+)?\s+([^<>]+)>/g, "$1: ")
      .replace(TAG, "")
      .trim();
    return said ? paragraph(...(time ? [marker(time)] : []), { text: ` ${withoutEntities(said)}` }) : [];
  });
}

function withoutEntities(text: string): string {
  if (!text.includes("&")) return text;
  const tree = treeBuilder("html");
  tree.write(text.replaceAll("<", "&lt;"));
  return textOf(tree.end());
}
