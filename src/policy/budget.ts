/** Budgets: a run and all below it may spend so much, and then a person raises the limit or stops the work. */
import type { RunContext, Task } from "../engine/contracts.js";
import { StepwellError } from "../errors.js";

export interface Budget {
  /** Input and output together. */
  tokens?: number | undefined;
  /** In the currency of the settings' `prices`. */
  cost?: number | undefined;
}

/** A budget as a run's context carries it. `runId` is the run whose tree it covers. */
export interface HeldBudget extends Budget {
  runId: string;
}

interface Spent {
  tokens: number;
  cost: number;
}

const MEASURES = ["tokens", "cost"] as const;
/** Long after a spend has been committed, the journal alone tells the truth. */
const FORGET_MS = 30_000;

export function checkBudget(what: string, budget: unknown): void {
  const entries = typeof budget === "object" && budget !== null ? Object.entries(budget) : [];
  const given = entries.filter(([, value]) => value !== undefined);
  const fits = ([name, value]: [string, unknown]): boolean =>
    (name === "tokens" || name === "cost") && typeof value === "number" && Number.isFinite(value) && value > 0;
  if (given.length === 0 || !given.every(fits))
    throw new StepwellError("bad_usage", `${what}: budget must be { tokens }, { cost } or both, each above zero.`);
}

export function budgetsIn(context: RunContext): readonly HeldBudget[] {
  return (context.budgets as HeldBudget[] | undefined) ?? [];
}

/**
 * What each budgeted run has spent, as far as this worker knows. A call's spend is added here at once, and reaches
 * the journal a moment later, so the larger of the two figures is never behind and never counts a call twice.
 */
export class Ledger {
  readonly #accounts = new Map<string, Spent & { timer: NodeJS.Timeout }>();

  /** Returns when every budget has room, which may take a person's answer. Gives the limits now in force. */
  async admit(task: Task, budgets: readonly HeldBudget[], mayWait: boolean): Promise<HeldBudget[]> {
    const limits: HeldBudget[] = [];
    for (const budget of budgets) {
      let limit = budget;
      await this.#refresh(task, budget.runId);
      for (let raises = 0; this.isReached(limit); raises++) {
        const spent = this.#account(budget.runId);
        if (!mayWait) throw stopped(`${report(limit, spent)} A once tool cannot wait for it to be raised.`);
        limit = await askForMore(task, budget, limit, spent, raises);
        await this.#refresh(task, budget.runId);
      }
      limits.push(limit);
    }
    return limits;
  }

  isReached(limit: HeldBudget): boolean {
    const spent = this.#account(limit.runId);
    return MEASURES.some((measure) => spent[measure] >= (limit[measure] ?? Number.POSITIVE_INFINITY));
  }

  add(budgets: readonly HeldBudget[], spent: Spent): void {
    for (const runId of new Set(budgets.map((budget) => budget.runId))) {
      const account = this.#account(runId);
      for (const measure of MEASURES) account[measure] += spent[measure];
    }
  }

  async #refresh(task: Task, runId: string): Promise<void> {
    const committed = await task.spent(runId);
    const account = this.#account(runId);
    for (const measure of MEASURES) account[measure] = Math.max(account[measure], Number(committed[measure]));
  }

  #account(runId: string): Spent {
    const account = this.#accounts.get(runId) ?? {
      tokens: 0,
      cost: 0,
      timer: setTimeout(() => this.#accounts.delete(runId), FORGET_MS).unref(),
    };
    account.timer.refresh();
    this.#accounts.set(runId, account);
    return account;
  }
}

/** Every step asks the same series of questions, so each finds the answers that were given to others. */
async function askForMore(
  task: Task,
  budget: HeldBudget,
  limit: HeldBudget,
  spent: Spent,
  raises: number,
): Promise<HeldBudget> {
  const measures = MEASURES.filter((measure) => limit[measure] !== undefined);
  const fields = measures.map((measure) => [
    measure,
    { type: "number", minimum: limit[measure], description: `With approve: the new limit of ${measure}, in all.` },
  ]);
  const { answer, by } = await task.askShared(budget.runId, {
    kind: "budget",
    topic: JSON.stringify(["budget", budget.tokens, budget.cost, raises]),
    prompt: `${report(limit, spent)} Approve to raise it, or reject to stop.`,
    input: { spent: { tokens: spent.tokens, cost: spent.cost }, limit: pick(limit) },
    schema: {
      type: "object",
      properties: {
        action: { enum: ["approve", "reject"] },
        feedback: { type: "string" },
        ...Object.fromEntries(fields),
      },
      required: ["action"],
      additionalProperties: false,
    },
  });
  const { action, feedback, ...given } = answer as Budget & { action: string; feedback?: string };
  if (action === "reject")
    throw stopped(`The run was stopped at its budget${by ? ` by ${by}` : ""}${feedback ? `: ${feedback}` : "."}`);
  const raised = { ...limit, ...given };
  // With no figure, the run gets its first budget once more.
  if (Object.keys(given).length === 0)
    for (const measure of measures) raised[measure] = (limit[measure] ?? 0) + (budget[measure] ?? 0);
  return raised;
}

function pick(limit: Budget): Budget {
  return Object.fromEntries(MEASURES.flatMap((measure) => (limit[measure] ? [[measure, limit[measure]]] : [])));
}

function report(limit: Budget, spent: Spent): string {
  const money = (amount: number): string => String(Number(amount.toPrecision(4)));
  const parts = [
    limit.tokens === undefined ? [] : `${spent.tokens} of ${limit.tokens} tokens`,
    limit.cost === undefined ? [] : `a cost of ${money(spent.cost)} of ${money(limit.cost)}`,
  ];
  return `The run has reached its budget: it has spent ${parts.flat().join(" and ")}.`;
}

function stopped(message: string): StepwellError {
  return new StepwellError("budget", message, { retryable: false, details: { refused: true } });
}
