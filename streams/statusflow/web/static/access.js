// Signing in with the server's token, and out again.

import { dropToken, hasToken, setToken } from "./api.js";
import { find } from "./elements.js";

let wasAdmitted = false;

export function onSignIn(listener) {
  find("#sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(find("#token").value.trim());
    listener();
  });
}

export function showLocked() {
  if (wasAdmitted) return signOut();
  find("main").hidden = find("#sign-out").hidden = true;
  find("#sign-in").hidden = false;
  find("#wrong-token").hidden = !hasToken();
  find("#token").select();
  dropToken();
}

export function showUnlocked() {
  wasAdmitted = true;
  find("#sign-in").hidden = find("#wrong-token").hidden = true;
  find("#token").value = "";
  find("#sign-out").hidden = !hasToken();
}

find("#token").addEventListener("input", () => (find("#wrong-token").hidden = true));
find("#sign-out").addEventListener("click", signOut);

// Only a new document is sure to hold nothing of the fleet. The old one is hidden for as long as that takes.
function signOut() {
  dropToken();
  document.body.hidden = true;
  document.title = "statusflow";
  location.reload();
}
