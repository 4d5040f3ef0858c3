/** The other machines that run tools: who is up, and with which tools. */
import { useEffect } from "preact/hooks";
import type { Node } from "stepwell/client";
import { refresh, useLive } from "../data/live.js";
import { api } from "../data/session.js";
import { Ago, Await, Badge, Empty, PageHead, Table } from "../ui/parts.js";
import { dated } from "../ui/words.js";

const LOOKS = { up: ["Up", "good"], down: ["Down", "bad"], invited: ["Invited", "plain"] } as const;

export function Nodes() {
  const loaded = useLive(() => api.nodes(), []);
  // A node goes down by falling silent, which no change announces.
  useEffect(() => {
    const timer = setInterval(refresh, 5000);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="page">
      <PageHead
        title="Nodes"
        about="Other machines that run tools for your workflows, so that data can stay where it is."
      />
      <Await loaded={loaded} what="the nodes">
        {(nodes) =>
          nodes.length === 0 ? (
            <Empty icon="nodes" title="No nodes">
              <p>
                Every tool runs on the server. Whoever runs Stepwell can add a machine with <code>stepwell node</code>.
              </p>
            </Empty>
          ) : (
            <div class="card flush nodes">
              <Table head={["Node", "Status", "Tools", "Last heard"]}>
                {nodes.map((node) => (
                  <NodeRow key={node.node_id} node={node} />
                ))}
              </Table>
            </div>
          )
        }
      </Await>
    </div>
  );
}

function NodeRow({ node: { node_id, status, tools, last_seen_at, expires_at } }: { node: Node }) {
  const [words, tone] = LOOKS[status];
  return (
    <tr>
      <td>
        <strong>{node_id}</strong>
      </td>
      <td>
        <Badge tone={tone}>{words}</Badge>
      </td>
      <td>
        <div class="row">
          {tools.length > 0 ? tools.map((tool) => <code key={tool}>{tool}</code>) : <span class="muted">None yet</span>}
        </div>
      </td>
      <td>
        {last_seen_at ? (
          <Ago time={last_seen_at} />
        ) : (
          expires_at && <span class="muted">May join until {dated(expires_at)}</span>
        )}
      </td>
    </tr>
  );
}
