import { findPostgres, startPostgres } from "./postgres.mjs";

export default async function setup(project) {
  const given = process.env.STEPWELL_TEST_POSTGRES;
  if (given || findPostgres()) {
    const server = given ? undefined : await startPostgres();
    project.provide("postgres", given ?? server.url);
    return () => server?.stop();
  }
  const message = "PostgreSQL is not installed and STEPWELL_TEST_POSTGRES is not set";
  if (process.env.STEPWELL_TEST_NO_SKIP) throw new Error(`${message}.`);
  console.warn(`${message}: skipping the PostgreSQL tests.`);
  project.provide("postgres", false);
}
