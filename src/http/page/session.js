// The token, and signing out of every tab at once.

// A proxy may serve several databases from one origin, each under its own path.
const PATH = location.pathname.replace(/\/$/, "");
const TOKEN_KEY = `leasedex-token${PATH}`;
const ERA_KEY = `leasedex-era${PATH}`;

/** Changes with each sign-out, in any tab. Whatever is kept under another era was the last user's. */
export const era = () => localStorage.getItem(ERA_KEY) ?? "";

export const token = () => sessionStorage.getItem(TOKEN_KEY + era()) ?? localStorage.getItem(TOKEN_KEY);

export function signOut() {
  localStorage.removeItem(TOKEN_KEY);
  localStorage.setItem(ERA_KEY, ` ${Date.now()}`);
}

/** Only a tab itself can delete the token that it kept before a sign-out. */
export function dropOldTokens() {
  const old = Object.keys(sessionStorage).filter((key) => key.split(" ")[0] === TOKEN_KEY && key !== TOKEN_KEY + era());
  for (const key of old) sessionStorage.removeItem(key);
}

/** @param {string} accepted by the server @param {boolean} isRemembered beyond this tab */
export function signIn(accepted, isRemembered) {
  if (token() && token() !== accepted) signOut();
  if (isRemembered) localStorage.setItem(TOKEN_KEY, accepted);
  else sessionStorage.setItem(TOKEN_KEY + era(), accepted);
}
