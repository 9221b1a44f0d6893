// Sends a channel a test message, and says beside the button how that went.
import { callApi } from "./forms.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest?.("[data-trial]");
  if (!button || button.ariaDisabled) return;
  const outcome = button.closest("tr").querySelector("[data-outcome]");
  const say = (tone, text) => Object.assign(outcome, { className: `under ${tone}`, textContent: text });
  button.ariaDisabled = "true";
  say("muted", "Sending…");
  try {
    const { items } = await callApi(button.dataset.trial, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ channel: button.dataset.channel }),
    });
    if (items[0].error) say("bad", `The test message did not arrive: ${items[0].error}.`);
    else say("good", "The test message arrived.");
  } catch (error) {
    say("bad", error.message);
  } finally {
    button.ariaDisabled = null;
  }
});
