/** Which tool calls have signed evidence that holds. */
import { useLive } from "../data/live.js";
import { api } from "../data/session.js";
import { Await, Badge, Notice, Table } from "../ui/parts.js";
import { Some, Value } from "../ui/value.js";
import { placeWords } from "./rows.js";

/** With `step`, only that step's call, and its evidence in full. */
export function RunEvidence({ runId, step, version }: { runId: string; step?: string; version: string }) {
  const loaded = useLive(() => api.evidence(runId), [runId], version);
  return (
    <Await loaded={loaded} what="the evidence">
      {({ calls: all }) => {
        const calls = all.filter((call) => step === undefined || (call.run_id === runId && call.step === step));
        if (!calls.some((call) => call.evidence))
          return (
            <p class="muted">
              No signed evidence was kept. A run keeps it when its policy, or whoever starts it, asks for it.
            </p>
          );
        const isSound = calls.every((call) => !call.problem);
        return (
          <>
            <Notice tone={isSound ? "good" : "bad"} title={isSound ? "Verified" : "Not verified"}>
              {isSound
                ? "The record matches what was signed when the work was done."
                : "Part of the record has no evidence that holds."}
            </Notice>
            <Some items={calls}>
              {(shown) => (
                <Table head={["Tool", "Ran on", "Evidence"]}>
                  {shown.map(({ run_id, step, tool, node, problem, degraded }) => (
                    <tr key={`${run_id} ${step}`}>
                      <td>{tool}</td>
                      <td>
                        {placeWords(node ?? "")} {degraded && <Badge tone="warn">Fallback</Badge>}
                      </td>
                      <td>{problem ?? "Holds"}</td>
                    </tr>
                  ))}
                </Table>
              )}
            </Some>
            {step !== undefined && (
              <details>
                <summary>The signed record</summary>
                <Value isExact value={calls[0]?.evidence} />
              </details>
            )}
          </>
        );
      }}
    </Await>
  );
}
