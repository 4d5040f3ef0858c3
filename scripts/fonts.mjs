// Packs the fonts of the PDF writer as JSON, which a user's bundler takes along as it does the code.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { brotliCompressSync, constants } from "node:zlib";
import { create } from "fontkit";

const FONTS = {
  text: "pdfmake/fonts/Roboto/Roboto-Regular.ttf",
  "text-bold": "pdfmake/fonts/Roboto/Roboto-Medium.ttf",
  "text-italic": "pdfmake/fonts/Roboto/Roboto-Italic.ttf",
  "text-bold-italic": "pdfmake/fonts/Roboto/Roboto-MediumItalic.ttf",
  code: "dejavu-fonts-ttf/ttf/DejaVuSansMono.ttf",
  symbols: "dejavu-fonts-ttf/ttf/DejaVuSans.ttf",
  emoji: "@expo-google-fonts/noto-emoji/400Regular/NotoEmoji_400Regular.ttf",
};

const read = (path) => readFileSync(fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url)));

export function embedFonts(dist) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5 };
  const packed = Object.entries(FONTS).map(([name, path]) => [
    name,
    brotliCompressSync(read(path), { params }).toString("base64"),
  ]);
  writeFileSync(join(dist, "embedded/fonts.json"), JSON.stringify(Object.fromEntries(packed)));
  // Roboto and Noto Emoji are both under the SIL Open Font License.
  const notices = [FONTS.text, FONTS.emoji].map((path) => create(read(path)).copyright).join("\n\n");
  const open = read("@expo-google-fonts/noto-emoji/LICENSE_FONT");
  writeFileSync(
    join(dist, "embedded/fonts-licenses.md"),
    `# Roboto and Noto Emoji\n\n${notices}\n\n${open}\n# DejaVu\n\n${read("dejavu-fonts-ttf/LICENSE")}`,
  );
}
