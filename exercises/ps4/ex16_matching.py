"""Which SVM drew which boundary?

Five SVMs were trained on the same points. Each panel shows one boundary, with its support vectors
ringed.

![Five panels, each with the same points and another decision boundary](figures/panels.png)
"""

from grader import choice, written

ex16_matching = choice(
    "Match each panel to its SVM. Each panel earns a point.",
    [
        "linear, C = 0.02",
        "linear, C = 20",
        "hard margin, u·v + (u·v)²",
        "hard margin, exp(−5‖u−v‖²)",
        "hard margin, exp(−‖u−v‖²/5)",
    ],
    slots=[f"panel {number}" for number in range(1, 6)],
    points=5,
    marked_by_slot=True,
)
ex16_reasons = written("Give a reason for each of your five matches.")
