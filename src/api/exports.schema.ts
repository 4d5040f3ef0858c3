/** What the export routes take and give. */
import { z } from "zod";
import type { Exported as Made } from "../documents/write/export.js";
import { EXPORT_FORMATS } from "../documents/write/formats.js";
import { stage } from "./workspaces.schema.js";

export const Export = z.strictObject({
  format: z.enum(EXPORT_FORMATS),
  stage: stage.optional().describe("For a workspace's job. By default, the last stage that has a result."),
  path: z.string().optional().describe("One of that stage's outputs. By default, the one that suits the format best."),
  template: z.base64().optional().describe("For docx: a Word file whose styles, headers and footers are taken."),
});

export const Exported = z
  .object({
    name: z.string(),
    media_type: z.string(),
    base64: z.string(),
    warnings: z.array(z.string()).describe("That it is stale or not yet approved, and what it leaves out."),
  })
  .meta({ id: "Exported" });

export function exportOptions({ template, ...options }: z.output<typeof Export>) {
  return { ...options, template: template === undefined ? undefined : Buffer.from(template, "base64") };
}

export function wireExported({ name, mediaType, bytes, warnings }: Made): z.output<typeof Exported> {
  return { name, media_type: mediaType, base64: Buffer.from(bytes).toString("base64"), warnings };
}
