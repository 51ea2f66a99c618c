"""What is read from a matplotlib axes, and how plot items are graded on it."""

import matplotlib
import msgspec
import numpy as np
import pytest

from grader import Drawing
from grader.evaluation.drawing.capture import capture_drawing

IMPORTS = "import numpy as np, matplotlib as mpl, matplotlib.pyplot as plt"
EX11 = f"""{IMPORTS}
def ex11_plot(ax):
    ax.scatter([1, 2, 3, 3, 2, 4, 6, 6], [2, 2, 1, 3, 9, 6, 4, 5])
    """
EX12 = f"""{IMPORTS}
def ex12_plot(ax):
    X = np.array([[3, 2, 4, 1, 2, 4, 4], [4, 2, 4, 4, 1, 3, 1]]).T
    t = np.array([1, 1, 1, 1, -1, -1, -1])
    colors = np.where(t > 0, "r", "b")
    for offset in (0, 0.5, 1): ax.plot([0, 5], [-offset, 5 - offset])
    """
BOUNDARY = "ax.plot([0, 8], [8, 0])"
RINGS = "ax.scatter(*X.T, c=t); ax.scatter(*X[on].T, s=200, facecolors='none', edgecolors='k')"
HIGHLIGHT_STATEMENTS = [
    RINGS,
    "ax.scatter(*X.T, c=t, s=np.where(on, 200, 30))",
    "ax.scatter(*X.T, c=colors); ax.scatter(*X[on].T, s=200, fc='none', edgecolors=colors[on])",
    "[ax.plot(*x, c + 'o*'[int(s)]) for x, c, s in zip(X, colors, on)]",
    "ax.scatter(*X.T, c=t); [ax.add_patch(plt.Circle(x, 0.2, fill=False)) for x in X[on]]",
    "[ax.add_patch(plt.Circle(x, 0.1 + s / 9, color=c)) for x, c, s in zip(X, colors, on)]",
    "ax.scatter(*X.T, c=t); [ax.annotate('', x, x - 2, arrowprops={}) for x in X[on]]",
]


def read_drawing(source):
    matplotlib.use("agg")
    fields = capture_drawing(lambda ax: exec(f"{IMPORTS}\n{source}", {"ax": ax}))
    return msgspec.convert(fields, Drawing)


def grade_highlighting(grade_work, highlight_code, rows):
    return grade_work(f"{EX12}on = np.isin(range(1, 8), {rows}); {highlight_code}")["ex12_plot"]


@pytest.mark.parametrize("highlight_code", HIGHLIGHT_STATEMENTS)
def test_only_the_right_support_vectors_get_full_points(grade_work, highlight_code):
    assert grade_highlighting(grade_work, highlight_code, [2, 3, 5, 6]).score == 2
    result = grade_highlighting(grade_work, highlight_code, [2, 3, 7])
    assert (result.score, result.mistake) == (1, "support-vectors-not-marked")


@pytest.mark.parametrize(
    ("rows", "score"),
    [([2, 5, 6], 2), ([2, 3, 6], 2), ([3, 5, 6], 1), ([2, 3, 5, 6, 7], 1), ([1, 5, 6], 1), ([], 1)],
)
def test_a_subset_passes_if_it_supports_optimal_multipliers(grade_work, rows, score):
    assert grade_highlighting(grade_work, RINGS, rows).score == score


def test_an_invisible_marker_marks_nothing(grade_work):
    highlight_code = "ax.scatter(*X.T, c=t); ax.scatter(*X[on].T, s=200, c='none')"
    assert (
        grade_highlighting(grade_work, highlight_code, [2, 3, 5, 6]).mistake
        == "support-vectors-not-marked"
    )


def test_a_color_per_point_highlights_no_point(grade_work):
    points = "[ax.scatter(*x) for x in X]"
    assert grade_highlighting(grade_work, points, []).status == "pending"
    assert (
        grade_highlighting(grade_work, f"{points}; ax.plot(*X[on].T, 'kx')", [2, 3, 5, 6]).score
        == 2
    )


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (f"{BOUNDARY}; ax.axis([-1, 0.5, -1, 0.5])", "pending"),
        (f"{BOUNDARY}; ax.set_ylim(0, 8)", "pending"),
        ("ax.plot([9, 12], [-1, -4]); ax.axis([0, 10, 0, 10])", "pending"),
        (f"{BOUNDARY}; ax.axis([1, 6, 9, 1])", "pass"),
        ("ax.plot([-99, 99], [107, -91]); ax.axis([0, 10, 0, 10])", "pass"),
        ("ax.axline((0, 8), slope=-1); ax.axis('equal'); ax.axis('off')", "pass"),
        ("ax.plot([0, 8], [8, 0], alpha=0)", "fail"),
        ("ax.quiver(0, 8, 8, -8, angles='xy', scale_units='xy', scale=1)", "pass"),
        ("ax.quiver(0, 7, 7, -7, angles='xy', scale_units='xy', scale=1)", "fail"),
        ("ax.add_patch(mpl.patches.PathPatch(mpl.path.Path([(0, 8), (8, 0)])))", "pending"),
        (f"{BOUNDARY}; ax.table([['a']])", "pass"),
    ],
)
def test_the_boundary_must_be_visible_and_readable(grade_work, source, status):
    assert grade_work(EX11 + source).statuses == {"ex11_plot": status}


@pytest.mark.parametrize(
    "source",
    [
        "ax.quiver(1, 2, 3, 4)",
        "ax.quiver([1, 0], [2, 0], [3, np.nan], [4, 0])",
        "ax.quiver(4, 6, 6, 8, angles='xy', scale_units='xy', scale=2, pivot='tip')",
        "ax.quiver(1, 2, 5, 0, angles=[np.degrees(np.arctan2(4, 3))])",
        "ax.arrow(1, 2, 3, 4, head_width=0.2)",
        "ax.annotate('', (4, 6), (1, 2), arrowprops={})",
        "ax.annotate('', (1, 2), (4, 6), arrowprops={'arrowstyle': '<-'})",
        "ax.add_patch(mpl.patches.FancyArrowPatch((1, 2), (4, 6)))",
    ],
)
def test_arrows_are_read(source):
    drawing = read_drawing(source)
    np.testing.assert_allclose(drawing.arrows, [(1, 2, 3, 4)])
    assert not drawing.has_unread_parts


@pytest.mark.parametrize(
    "source",
    [
        "ax.set(title='T', xlabel='x', ylabel='y'); ax.legend()",
        "plt.title('T', loc='left'); plt.xlabel('x'); plt.ylabel('y'); plt.legend()",
        "f = ax.figure; f.suptitle('T'); f.supxlabel('x'); f.supylabel('y'); f.legend()",
    ],
)
def test_labels_are_read(source):
    drawing = read_drawing(f"ax.plot([0, 1], label='line'); {source}")
    assert (drawing.title, drawing.x_label, drawing.y_label) == ("T", "x", "y")
    assert (drawing.legend, drawing.texts, drawing.has_unread_parts) == (["line"], [], False)


@pytest.mark.parametrize(
    ("source", "is_unread"),
    [
        ("ax.barbs(0, 0, 5, 5)", True),
        ("ax.hexbin([1, 2], [1, 2])", True),
        ("ax.add_patch(mpl.patches.Arc((0, 0), 1, 1))", True),
        ("ax.add_collection(mpl.collections.PatchCollection([plt.Circle((0, 0))]))", True),
        ("ax.twinx().plot([0, 1])", True),
        ("ax.inset_axes([0, 0, 0.5, 0.5]).plot([0, 1])", True),
        ("ax.figure.add_artist(plt.Line2D([0, 1], [0, 1]))", True),
        ("ax.plot(range(6000), 'o')", True),
        ("plt.colorbar(ax.scatter([0, 1], [0, 1], c=[0, 1]))", False),
        ("ax.bar(['a'], [1]); ax.text('a', 1, 'a'); ax.axvspan(0, 1); ax.grid()", False),
        ("ax.fill_between([0, 1], [1, 2]); ax.errorbar([0], [0], 1)", False),
        ("ax.clabel(ax.contour([[0, 1], [1, 2]]))", False),
        ("ax.annotate('a', (0, 0), (9, 9), textcoords='offset points', arrowprops={})", False),
    ],
)
def test_unread_artists_are_reported(source, is_unread):
    assert read_drawing(f"ax.plot([0, 1]); {source}").has_unread_parts == is_unread
