/** A fault that is found in a person's file without running it. */
export interface Problem {
  severity: "error" | "warning";
  file: string;
  line: number;
  message: string;
}
