/** Sets a file's text apart in a prompt. The text goes word for word, so the tag is one that the text cannot close. */
export function tagged(name: string, attributes: Record<string, string | undefined>, text: string | undefined): string {
  const shown = Object.entries(attributes)
    .flatMap(([key, value]) => (value ? `${key}=${JSON.stringify(value)}` : []))
    .join(" ");
  if (text === undefined) return `<${name} ${shown} attached="true" />`;
  const taken = new Set(text.toLowerCase().match(/(?<=<\/)[\w-]+/g));
  let tag = name;
  for (let count = 2; taken.has(tag); count++) tag = `${name}-${count}`;
  return `<${tag} ${shown}>\n${text}${text.endsWith("\n") ? "" : "\n"}</${tag}>`;
}
