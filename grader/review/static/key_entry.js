"use strict";
// Characters that are typed outside a field collect in an entry, which has no effect until it is
// committed. Only an entry that is a command from its first key to its last changes a grade, so
// prose cannot, whichever shortcuts it contains and however fast it is typed.
const keyEntry = { keys: [], answerIdentity: null };

const getEntryText = () => keyEntry.keys.map(({ character }) => character).join("");

// A digit is identified by its physical key, since Shift and the keyboard layout change its character.
function appendEntryKey({ key, code, shiftKey }) {
  const digit = Number(code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1] ?? 0);
  keyEntry.keys.push({ character: key, digit, isShifted: shiftKey });
}

// Parse `keys` as an optional "a" or "0", and then digits with or without Shift, each at most once.
// Return the indices of the selected criteria (null if no key names one) and the `offeredComments`
// to toggle, or null if `keys` are anything else.
function parseGradingKeys(keys, selectedCriteria, criterionCount, offeredComments) {
  const allCriteria = [...Array(criterionCount).keys()];
  let criteria = { a: allCriteria, 0: [] }[keys[0].character] ?? null;
  const digitKeys = keys.slice(criteria ? 1 : 0);
  if (new Set(digitKeys.map(({ digit, isShifted }) => `${digit} ${isShifted}`)).size < digitKeys.length) return null;
  const comments = [];
  for (const { digit, isShifted } of digitKeys) {
    const index = digit - 1;
    if (isShifted ? !offeredComments[index] : !allCriteria.includes(index)) return null;
    if (isShifted) comments.push(offeredComments[index]);
    else criteria = allCriteria.filter((other) => (criteria ?? selectedCriteria).includes(other) !== (other === index));
  }
  return { criteria, comments };
}
