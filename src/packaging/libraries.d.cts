import type { spawn } from "node:child_process";
import type * as Encodings from "@exodus/bytes/encoding.js";
import type * as OpenTelemetry from "@opentelemetry/api";
import type * as Acorn from "acorn";
import type { Ajv } from "ajv";
import type * as Diff from "diff";
import type * as GetTsconfig from "get-tsconfig";
import type * as Tinyglobby from "tinyglobby";
import type * as Yaml from "yaml";
import type * as ZodCore from "zod/v4/core";
import type * as ZodToJsonSchema from "zod-to-json-schema";

export declare const libraries: {
  acorn(): typeof Acorn;
  /** For draft 2020-12. */
  ajv(): typeof Ajv;
  ajvFormats(): (ajv: Ajv) => void;
  compromise(): { model(): unknown };
  crossSpawn(): typeof spawn;
  diff(): typeof Diff;
  encodings(): typeof Encodings;
  getTsconfig(): typeof GetTsconfig;
  /** Stepwell's own package.json. */
  manifest(): { version: string; description: string; exports: Record<string, string> };
  openTelemetry(): typeof OpenTelemetry;
  tinyglobby(): typeof Tinyglobby;
  yaml(): typeof Yaml;
  zodCore(): typeof ZodCore;
  zodToJsonSchema(): typeof ZodToJsonSchema;
};
