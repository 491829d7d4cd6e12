// Signing in with the server's token, and out again.

import { dropToken, hasToken, setToken } from "./api.js";
import { find } from "./elements.js";

export function onSignIn(listener) {
  find("#sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(find("#token").value.trim());
    listener();
  });
}

export function showLocked() {
  find("main").hidden = find("#sign-out").hidden = true;
  find("#sign-in").hidden = false;
  find("#wrong-token").hidden = !hasToken();
  find("#token").select();
  dropToken();
}

export function showUnlocked() {
  find("#sign-in").hidden = find("#wrong-token").hidden = true;
  find("#token").value = "";
  find("#sign-out").hidden = !hasToken();
}

find("#token").addEventListener("input", () => (find("#wrong-token").hidden = true));
find("#sign-out").addEventListener("click", () => {
  dropToken();
  location.reload(); // so that nothing of the fleet stays in the document
});
