"""A reviewer sees every page of an attachment, or a notice with a download."""

import io
import re

import pytest
from PIL import Image

from grader.review import attachments

from support.commands import GRADE, start_process
from support.results import build_script
from support.review import Tab
from support.samples import build_pdf

SHADES = 0, 120, 240


def encode_frames(image_format, mode="L", scale=1):
    first, *others = (Image.new(mode, (60, 80), shade * scale) for shade in SHADES)
    data = io.BytesIO()
    first.save(data, image_format, save_all=True, append_images=others)
    return data.getvalue()


def encode_noise(image_format):
    data = io.BytesIO()
    Image.effect_noise((200, 200), 60).save(data, image_format)
    return data.getvalue()


@pytest.fixture
def open_answer(results):
    def open_attachment(name, data):
        results.run_batch(
            {
                "class/a/hw.py": build_script(7),
                f"class/a/{name}": data,
                "class/b.py": build_script(7),
            }
        )
        tab = Tab(results.out)
        return tab, tab.get("mark/proof/1")

    return open_attachment


@pytest.mark.parametrize(("mode", "scale"), [("L", 1), ("I;16", 256)])
def test_every_page_of_a_tiff_is_shown(open_answer, mode, scale):
    tab, answer = open_answer("proof.tiff", encode_frames("TIFF", mode, scale))
    pages = [Image.open(io.BytesIO(tab.client.get(url).data)) for url in answer["pages"]]
    assert [page.getpixel((5, 5))[0] for page in pages] == pytest.approx(SHADES, abs=2)


def test_a_phone_photos_extra_frames_are_not_pages(open_answer):
    assert len(open_answer("proof.jpg", encode_frames("MPO"))[1]["pages"]) == 1


def test_every_page_of_a_long_pdf_is_shown(open_answer):
    tab, answer = open_answer("proof.pdf", build_pdf(*["white"] * 210))
    assert len(answer["pages"]) == 210 and tab.client.get(answer["pages"][-1]).status_code == 200


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("proof.jpg", encode_noise("JPEG")[:-40]),
        ("proof.png", encode_noise("PNG")[:-400]),
        ("proof.tiff", encode_frames("TIFF")[:-400]),
        ("proof.pdf", build_pdf(*["white"] * 4)),
    ],
    ids=["JPEG", "PNG", "TIFF", "too many pages"],
)
def test_a_file_that_cannot_be_shown_whole_is_a_download(open_answer, monkeypatch, name, data):
    monkeypatch.setattr(attachments, "MAX_PAGES", 3)
    tab, answer = open_answer(name, data)
    (url,) = answer["downloads"]
    assert answer["pages"] == [] and tab.client.get(url).data == data
    assert "cannot be shown" in tab.get("student/1")


def test_latex_source_is_shown_as_text(open_answer):
    source = "\\section{Proof}\n$a<b$ <script>"
    tab, answer = open_answer("proofs.tex", source)
    assert (answer["sources"], answer["downloads"]) == ([source], [])
    assert "$a&lt;b$ &lt;script&gt;" in tab.get("student/1")


def test_latex_source_is_on_the_grading_page(open_answer, results, page):
    open_answer("proofs.tex", "$a<b$ <img src=x>")
    with start_process(*GRADE, "review", results.out, "--no-browser") as server:
        url = re.search(r"http://127\.0\.0\.1\S+", server.stdout.readline())[0]
        page.goto(f"{url.rstrip('/')}/mark/proof")
        assert page.locator("#attached-sources pre").inner_text() == "$a<b$ <img src=x>"
