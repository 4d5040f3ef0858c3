/** Tells names that only look like paths from files: tools such as `crm.search`, events, addresses and routes. */
import { posix } from "node:path";

const FILE_ENDINGS = new Set(
  `md markdown mdx mdc txt text rst adoc org tex bib log json jsonl jsonc json5 ndjson geojson yaml yml toml ini cfg conf
  properties env lock xml xsd csv tsv parquet db sqlite sql graphql gql proto prisma html htm css scss sass less svg png jpg
  jpeg gif webp heic tif tiff bmp ico pdf doc docx docm dotx xls xlsx xlsm ppt pptx odt ods odp rtf epub eml msg mbox ics vcf
  srt vtt mp3 wav m4a flac ogg mp4 mov mkv webm zip tar gz tgz js mjs cjs jsx ts mts cts tsx vue svelte astro py ipynb rb php
  java kt scala go rs c h cc cpp hpp cs csproj sln fs swift dart lua r jl pl ex exs zig sh bash zsh bat ps1 tf tfvars hcl bicep
  gradle razor xaml mmd puml drawio dot fig psd ai blend patch diff tmpl tpl template example j2 hbs liquid njk feature mod`.split(
    /\s+/,
  ),
);

const HOST = /^(?:[\w-]+\.)+(?:com|org|net|io|dev|app|ai|co|edu|gov|so|de|uk|fr|eu)(?::\d+)?\/|^localhost\b/i;
const ROUTE = /^(?:GET|POST|PUT|PATCH|DELETE|HEAD) +\/|^\/(?:api|v\d+)\//;
const LIBRARY = /^(?:node|next|nuxt|vue|react|three|d3|express|nest|chart|p5)\.js$/i;

/** Whether a name that no file has and no stage writes is something other than a file. */
export function isOtherName(written: string): boolean {
  if (HOST.test(written) || ROUTE.test(written) || LIBRARY.test(written) || /^[\w.+-]+@[\w-]+\.[\w.]+$/.test(written))
    return true;
  if (/^\.{0,2}\/|\/$|\/\*+$/.test(written) || written.startsWith(".") || written.startsWith("{{")) return false;
  const ending = posix.extname(written).slice(1).toLowerCase();
  if (ending === "" || FILE_ENDINGS.has(ending) || ending.startsWith("{")) return false;
  // `notes.*` and `data/model.joblib` are files. `crm.contacts.*` and `crm/contacts.search` cannot be told from them by form.
  return !written.includes("/") && (ending !== "*" || /\..*\./.test(written));
}

/** Words that announce what a stage can call, as opposed to what it reads. */
export const CALLABLE = /^(?:\w+ )?(?:tools?|mcp|functions?|commands?|connectors?|integrations?)(?: \w+)?$/;
