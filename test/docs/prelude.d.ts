// What the manual's TypeScript leaves to its reader. Stepwell's own names are never declared here.
declare const engine: import("stepwell").Engine;
declare const flow: import("stepwell").Workflow<unknown>;
declare const publish: import("stepwell").Workflow<{ topic: string }>;
declare const sync: typeof flow;
declare const before: typeof flow;
declare const after: typeof flow;
declare const input: unknown;
declare const webhooks: NonNullable<import("stepwell").Config["webhooks"]>;

declare const app: import("hono").Hono;
declare const expect: typeof import("vitest").expect;
declare const order: { id: string };
declare const payments: { refund(order: string, amount: number, key: string): Promise<string> };
declare const message: string;
declare const text: string;
declare const to: string;
declare const token: string;
declare function pull(customer: string): Promise<void>;
declare function mail(to: string, text: string): Promise<void>;
declare function userOf(request: Request): Promise<{ email: string; isEditor: boolean } | undefined>;
declare function runIdFor(user: { email: string }, chat: string, message: string | undefined): Promise<string>;

declare module "@ai-sdk/mistral" {
  export function mistral(model: string): import("@ai-sdk/provider").LanguageModelV3;
}
