"use strict";
// Chooses the attempt that counts, on a student's page. An empty data-attempt removes the choice.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-attempt]");
  if (!button) return;
  await waitUntilSaved();
  try {
    const body = JSON.stringify({ digest: button.dataset.attempt || null });
    const reply = JSON.parse(await fetchText(`${pagePath}/attempt`, { method: "POST", body }));
    await pageHooks.refresh();
    showMessage(reply.message);
  } catch (error) {
    showMessage(`Not saved. ${error.message}`);
  }
});
