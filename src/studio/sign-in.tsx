/** The page for someone whom the server does not know yet. */
import { useState } from "preact/hooks";
import { useAction } from "./data/live.js";
import { retrySignIn, type Session, signIn, tokenIn } from "./data/session.js";
import { Labelling } from "./form/controls.js";
import logo from "./icon.svg";
import { Form } from "./ui/overlays.js";
import { Button, Failure } from "./ui/parts.js";

export function SignIn({ session }: { session: Extract<Session, { state: "out" | "unreachable" }> }) {
  const [typed, setTyped] = useState("");
  const action = useAction();
  const submit = (): void => action.run(() => (typed.trim() ? signIn(tokenIn(typed) ?? typed.trim()) : retrySignIn()));
  return (
    <main class="sign-in">
      <div class="card stack">
        <img src={logo} alt="" />
        <h1>Sign in to Stepwell</h1>
        <Form onSubmit={submit}>
          {session.state === "unreachable" ? (
            <Failure error={session.error} />
          ) : (
            <Labelling label="Token or sign-in link" problem={session.reason}>
              {(wiring) => (
                <input
                  {...wiring}
                  type="password"
                  autocomplete="current-password"
                  value={typed}
                  onInput={(event) => setTyped(event.currentTarget.value)}
                />
              )}
            </Labelling>
          )}
          <Button look="primary" disabled={action.isBusy || (session.state === "out" && !typed.trim())}>
            {session.state === "out" ? "Sign in" : "Try again"}
          </Button>
        </Form>
        <p class="muted small">
          Open the link that <code>stepwell serve</code> printed, paste the token from the file that it named, or ask
          whoever runs Stepwell for a link of your own. They make one with <code>stepwell token</code>.
        </p>
      </div>
    </main>
  );
}
