/** One digest is one ordinary run, with a step for each mail, so the engine retries each alone and across restarts. */
import type { Engine, Notice, Runnable } from "../../engine/index.js";
import { messageOf, StepwellError } from "../../errors.js";
import type { EmailSettings } from "../../project/config.js";
import { parallel } from "../../sdk/parallel.js";
import { type StepContext, step } from "../../sdk/step.js";
import { defineWorkflow } from "../../sdk/workflow.js";
import { derivedId } from "../../values/ids.js";
import { isLoopback } from "../origins.js";
import { DELIVERY_RETRY } from "../webhooks/delivery.js";
import { type Mail, mailsFor } from "./messages.js";

const TIMEOUT_MS = 30_000;
const AT_ONCE = 3;

export interface Digest {
  id: string;
  notices: Notice[];
}

/** The server's address and password stay in the settings, never in the journal. `warn` is told of mail that does not go. */
export function mailDelivery(
  engine: Engine,
  settings: EmailSettings,
  warn: (error: unknown) => void,
): Runnable<Digest> {
  const write = async ({ runId, input: notices }: StepContext<Notice[]>): Promise<Mail[]> => {
    await engine.noteQuotes(
      runId,
      notices.map((notice) => notice.runId),
    );
    const { mails, unreached } = await mailsFor(engine, settings, notices);
    const advice = 'Give one with "stepwell token --email", or in the setting email.addresses.';
    if (unreached.length > 0)
      warn(new StepwellError("mail", `No address is known for ${unreached.join(", ")}. ${advice}`));
    return mails;
  };
  const post = (id: string, mail: Mail, attempt: number): Promise<void> =>
    send(settings, id, mail).catch((error: StepwellError) => {
      if (attempt === 1) warn(error);
      throw error;
    });
  const { definition } = defineWorkflow("stepwell.mail", {}, async ({ id, notices }: Digest) => {
    const mails = await step("write", write, { input: notices });
    const sending = (mail: Mail) => () =>
      step("send", ({ input, attempt }) => post(input.id, input.mail, attempt), {
        key: mail.to,
        input: { id, mail },
        retry: DELIVERY_RETRY,
      }).then(
        () => [],
        (error) => [messageOf(error)],
      );
    const failures = (await parallel(mails.map(sending), { limit: AT_ONCE })).flat();
    if (failures.length > 0) throw new StepwellError("mail", failures.join("\n"));
    return mails.length;
  });
  return { definition };
}

async function send({ url, from }: EmailSettings, digestId: string, mail: Mail): Promise<void> {
  const { createTransport } = await import("nodemailer");
  const { host, hostname, username, searchParams } = new URL(url);
  // A password crosses a network only under TLS. A relay on this machine seldom has a certificate that anyone has signed.
  const tls = isLoopback(hostname) ? { ignoreTLS: true } : { requireTLS: username !== "" };
  const urlSetsTls = searchParams.has("ignoreTLS") || searchParams.has("requireTLS");
  const waits = { connectionTimeout: TIMEOUT_MS, greetingTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS };
  const transport = createTransport({ url, ...waits, ...(!urlSetsTls && tls) });
  // The same after a crash, so that a mailbox can drop a second copy.
  const messageId = `<${derivedId(`${digestId} ${mail.to}`, 24)}@${/([^@>]+)>?$/.exec(from)?.[1]}>`;
  try {
    await transport.sendMail({ ...mail, from, messageId, headers: { "Auto-Submitted": "auto-generated" } });
  } catch (error) {
    const { responseCode = 0, code } = error as { responseCode?: number; code?: string };
    // A wrong password or certificate may be mended within the day. A refused address or text stays refused.
    const isFinal = responseCode >= 500 && (code === "EENVELOPE" || code === "EMESSAGE");
    throw new StepwellError("mail", `${host} did not take the mail to ${mail.to}: ${messageOf(error)}`, {
      retryable: !isFinal,
    });
  } finally {
    transport.close();
  }
}
