// The survey's model: a chat-completions server on loopback that writes the files it is asked for and passes every check.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** `onRequest` is given the text of each request's messages. */
export async function scriptedModel() {
  let count = 0;
  const fresh = () => `Scripted text number ${++count}.`;
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const text = body.messages
      .flatMap(({ content }) => (Array.isArray(content) ? content.map((part) => part.text) : content))
      .join("\n");
    model.onRequest(text);
    const delta = replyTo(body, text, fresh);
    const chunks = [{ delta }, { delta: {}, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const choice of chunks)
      response.write(`data: ${JSON.stringify({ id: "1", choices: [{ index: 0, ...choice }] })}\n\n`);
    response.end("data: [DONE]\n\n");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const model = {
    env: { STEPWELL_MODEL: "compatible/scripted", STEPWELL_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` },
    onRequest() {},
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
  return model;
}

function replyTo({ messages, tools = [], response_format: format }, text, fresh) {
  const linesAfter = (heading, pattern) =>
    [...text.slice(text.lastIndexOf(heading)).matchAll(pattern)].map(([, one]) => one);
  if (format) {
    const checks = linesAfter("# Checks", /^(\d+)\. /gm).map((number) => ({
      number: Number(number),
      passed: true,
      note: "",
    }));
    return { content: JSON.stringify({ checks }) };
  }
  if (!tools.some((tool) => tool.function.name === "write_file") || messages.at(-1).role === "tool")
    return { content: fresh() };
  const paths = linesAfter("# Your result", /^- (.*)$/gm).filter((path) => !path.endsWith("(optional)"));
  const calls = paths.map((pattern, index) => {
    const path = pattern.replace(/\/$/, "/file.md").replace(/\[[^\]]*\]|\{[^}]*\}+|<[^>]*>|\*+/g, "job");
    const call = { name: "write_file", arguments: JSON.stringify({ path, content: `${fresh()}\n` }) };
    return { index, id: `call-${index}`, type: "function", function: call };
  });
  return { tool_calls: calls };
}
