/** The review queue. */
import { z } from "zod";
import { Answer, Assignment, ReviewFilter } from "../../api/requests.schema.js";
import { wireReview } from "../../api/runs.js";
import { next, Review } from "../../api/runs.schema.js";
import { answerAs, maySee, reviewFor, reviewsFor } from "../review-access.js";
import { route } from "../route.js";
import { pageOf } from "./paging.js";

export const reviewRoutes = [
  route({
    id: "listReviews",
    method: "GET",
    path: "/v1/reviews",
    summary: "Open reviews, oldest first",
    role: "read",
    forAssignees: true,
    query: ReviewFilter,
    result: z.object({ reviews: z.array(Review), next }),
    async handle({ app, caller, query: { run_id: runId, limit, ...filter } }) {
      const { items, next } = await pageOf(limit, (limit) =>
        reviewsFor(app.engine, caller, { ...filter, runId, limit }),
      );
      return { reviews: items.map(wireReview), next };
    },
  }),
  route({
    id: "getReview",
    method: "GET",
    path: "/v1/reviews/:id",
    summary: "One review, open or not",
    role: "read",
    forAssignees: true,
    result: Review,
    handle: async ({ app, caller, params }) => wireReview(await reviewFor(app.engine, caller, params.id)),
  }),
  route({
    id: "listRounds",
    method: "GET",
    path: "/v1/reviews/:id/rounds",
    summary: "The rounds of the same question, oldest first: this review, and up to 20 before and after it",
    role: "read",
    forAssignees: true,
    result: z.object({ reviews: z.array(Review) }),
    async handle({ app: { engine }, caller, params }) {
      const { id, runId, kind } = await reviewFor(engine, caller, params.id);
      const opened = (await engine.events(runId)).filter(
        (event) => event.type === "review_opened" && event.kind === kind,
      );
      const question = questionOf(opened.find((event) => event.reviewId === id)?.step);
      const ids = opened.flatMap((event) => (questionOf(event.step) === question && event.reviewId) || []);
      const near = ids.slice(Math.max(ids.indexOf(id) - 20, 0), ids.indexOf(id) + 21);
      const rounds = await Promise.all(near.map((one) => engine.review(one)));
      return { reviews: rounds.filter((one) => maySee(engine, caller, one)).map(wireReview) };
    },
  }),
  route({
    id: "answerReview",
    method: "POST",
    path: "/v1/reviews/:id",
    summary:
      "Answer a review. The same answer again changes nothing, and another is a conflict. One that needs more approvals stays open",
    role: "review",
    forAssignees: true,
    body: Answer,
    result: Review,
    async handle({ app, caller, params, who, body: { answer, channel = who.channel, message_id: messageId } }) {
      return wireReview(await answerAs(app.engine, caller, params.id, answer, { ...who, channel, messageId }));
    },
  }),
  route({
    id: "assignReview",
    method: "POST",
    path: "/v1/reviews/:id/assign",
    summary: "Put an open review to other people or groups",
    role: "admin",
    body: Assignment,
    result: Review,
    handle: async ({ app, params, who, body }) => wireReview(await app.engine.assign(params.id, body.to, who)),
  }),
];

/** A step's key without the number of its `goal` iteration or of its repeat. */
function questionOf(step = ""): string {
  return step.replace(/(?<=^|\/)round-\d+\/|#\d+$/g, "");
}
