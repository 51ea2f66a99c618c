"""Which of the files beside a notebook belong to it."""

import pytest

from grader.course.loader import Course
from grader.model.errors import CourseError

from support.notebooks import build_code, build_prose, dump_notebook, wrap_solution
from support.samples import write_files

FILES = "a.csv out.csv data/b.csv data/c.csv helper.py shapes.py key.py plot.png results/d.csv"


def load_sheet(directory, given, solution="x = 1", **files):
    cells = [
        build_prose(f"Find `x`. {files.pop('prose', '')}"),
        build_code(given),
        build_code(wrap_solution(solution)),
    ]
    contents = dict.fromkeys(FILES.split(), "") | {"helper.py": "import shapes"} | files
    write_files(directory, contents | {"hw.ipynb": dump_notebook(cells)})
    return Course(directory / "hw.ipynb").get_sheet("hw")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("pd.read_csv('a.csv').to_numpy()", "a.csv"),
        ("open('data/b.csv')", "data/b.csv"),
        ("glob('data/*.csv')", "data/b.csv data/c.csv"),
        ("DATA_DIR = 'data'", "data/b.csv data/c.csv"),
        ("from helper import f", "helper.py shapes.py"),
        ("print(scores['results'], 'data')", ""),
    ],
)
def test_only_what_it_names_is_public(tmp_path, given, expected):
    assert list(load_sheet(tmp_path, given).data_files) == expected.split()


def test_what_only_the_solution_names_or_writes_is_not_public(tmp_path):
    solution = "import key\nx.to_csv('out.csv')\nplt.savefig('plot.png')"
    sheet = load_sheet(tmp_path, "", solution, prose="Save it in out.csv. ![It](plot.png)")
    assert (list(sheet.data_files), list(sheet.secret_files)) == (["plot.png"], ["key.py"])


def test_a_module_with_a_solution_is_refused(tmp_path):
    with pytest.raises(CourseError, match="shapes.py has a solution"):
        load_sheet(tmp_path, "import helper", **{"shapes.py": wrap_solution("y = 1")})


def test_a_file_above_its_directory_is_reported(tmp_path):
    (tmp_path / "shared.csv").touch()
    sheet = load_sheet(tmp_path / "week", "open('../shared.csv')")
    assert sheet.notebook.notices[0].startswith("Cell 2: students and grading lack ../shared.csv.")
