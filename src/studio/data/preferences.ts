/** What a person has chosen for this browser. */
import { Cell, inBrowser } from "./cell.js";

export type Theme = "system" | "light" | "dark";

function kept<T>(name: string, fallback: T): Cell<T> {
  const cell = new Cell(inBrowser.get<T>(name) ?? fallback);
  cell.watch(() => inBrowser.set(name, cell.value));
  return cell;
}

export const theme = kept<Theme>("theme", "system");
export const letterKeys = kept("letter-keys", true);

export function applyTheme(): void {
  const apply = (): void => document.documentElement.setAttribute("data-theme", theme.value);
  apply();
  theme.watch(apply);
}
