import { useMutation } from "@tanstack/react-query";
import { ApiError, dataOf, post } from "./api/client";
import { signIn } from "./api/token";
import { Viewer } from "./api/viewer";
import logo from "./logo.svg";
import { go, useRoute } from "./route";
import { onSubmit } from "./ui/form";
import { Failure } from "./ui/Notice";

async function tryToken(form: FormData) {
  const token = String(form.get("token")).trim();
  if (/[^!-~]/.test(token)) throw new ApiError("A token has no spaces or accents. Check what you pasted.");
  go({ env: String(form.get("env")).trim() }, "replace");
  dataOf(await post({ query: String(Viewer) }, token));
  signIn(token, form.has("remember"));
}

export function SignIn() {
  const { env } = useRoute();
  const attempt = useMutation({ mutationFn: tryToken });
  return (
    <main className="sign-in">
      <form className="card stack" onSubmit={onSubmit(attempt.mutate)}>
        <h1 className="brand">
          <img src={logo} alt="" /> inventory
        </h1>
        <label className="field">
          Token
          <input name="token" type="password" autoComplete="current-password" required autoFocus />
        </label>
        <label className="field">
          Environment
          <input name="env" key={env} defaultValue={env} required spellCheck={false} />
        </label>
        <label className="check">
          <input name="remember" type="checkbox" /> Stay signed in on this browser
        </label>
        {attempt.error && <Failure error={attempt.error} />}
        <button className="primary" disabled={attempt.isPending}>
          Sign in
        </button>
        <p className="muted">
          An admin makes a token with <code>inventory token create</code>. The first admin token is in{" "}
          <code>admin-token</code>, in the server's data folder.
        </p>
      </form>
    </main>
  );
}
