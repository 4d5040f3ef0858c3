/** Who a review is for, who has approved it and when it closes, and the way to put it to someone else. */
import { useState } from "preact/hooks";
import type { Review } from "stepwell/client";
import { addresseesOf, api, may } from "../data/session.js";
import { Labelling } from "../form/controls.js";
import { Confirm, toast } from "../ui/overlays.js";
import { Button, Facts } from "../ui/parts.js";
import { dated } from "../ui/words.js";

export function Terms({ review }: { review: Review }) {
  const [names, setNames] = useState<string | undefined>(undefined);
  const { status, assignee, approvals, approved_by: approvers = [], deadline, escalate, editable } = review;
  const isOpen = status === "open";
  const isLater = isOpen && escalate && Date.parse(escalate.at) > Date.now();
  const facts: [string, string | false | undefined][] = [
    ["For", assignee !== undefined && addresseesOf(review).join(" or ")],
    [
      "Approvals",
      approvals !== undefined &&
        [`${approvers.length} of ${approvals}`, approvers.join(", ")].filter(Boolean).join(": "),
    ],
    ["Escalates", isLater && `To ${[escalate.to].flat().join(" or ")}, ${dated(escalate.at)}`],
    ["Closes", isOpen && deadline && dated(deadline)],
    ["May be edited", isOpen && editable !== undefined && ((editable || []).join(", ") || "Nothing")],
  ];
  if (!facts.some(([, value]) => value)) return null;
  const assign = async (): Promise<void> => {
    const to = (names ?? "").split(",").flatMap((name) => name.trim() || []);
    await api.assign(review.review_id, to.length === 1 ? (to[0] as string) : to);
    toast("Reassigned");
  };
  return (
    <div class="spread wrap">
      <Facts facts={facts} />
      {isOpen && may("admin") && (
        <Button look="quiet" onClick={() => setNames([assignee ?? []].flat().join(", "))}>
          Reassign
        </Button>
      )}
      {names !== undefined && (
        <Confirm title="Reassign this review" verb="Reassign it" work={assign} onClose={() => setNames(undefined)}>
          <Labelling label="People or groups" hint="With commas between them. Approvals that have been given stand.">
            {(wiring) => (
              <input {...wiring} required value={names} onInput={(event) => setNames(event.currentTarget.value)} />
            )}
          </Labelling>
        </Confirm>
      )}
    </div>
  );
}
