/** The results of a stage's audit. */
import { Icon } from "./icon.js";
import { Badge } from "./parts.js";
import type { Tab } from "./tabs.js";
import { counted } from "./words.js";

export interface Check {
  name: string;
  condition?: string | undefined;
  passed: boolean | null;
  note: string;
}

export function checksTab(checks: Check[]): Tab | false {
  const failed = checks.filter((check) => check.passed === false).length;
  const name = failed > 0 ? `${counted(failed, "check")} failed` : "Checks";
  return checks.length > 0 && [name, () => <Checks checks={checks} />];
}

function Checks({ checks }: { checks: Check[] }) {
  return (
    <ul class="checks">
      {checks.map(({ name, condition, passed, note }, index) => (
        <li key={index}>
          <Badge tone={passed === null ? "plain" : passed ? "good" : "bad"}>
            <Icon name={passed === null ? "info" : passed ? "done" : "failed"} />
            {passed === null ? "Not judged" : passed ? "Passed" : "Failed"}
          </Badge>
          <div>
            <strong>{name}</strong>
            {condition && condition !== name && <p>{condition}</p>}
            {note && <p class="muted">{note}</p>}
          </div>
        </li>
      ))}
    </ul>
  );
}
