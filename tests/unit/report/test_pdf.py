import io
import shutil
import subprocess
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from rlrepro.reports.charts import static
from rlrepro.reports.document import Document, Paragraph, Part, Table
from rlrepro.reports.pdf import pdf

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="it needs Poppler")


def made(*blocks):
    return pdf(Document("made", "Title", {}, [Part("", blocks)]))


def poppler(tool, content, *options):
    return subprocess.run([tool, *options], input=content, capture_output=True, check=True).stdout


@needs_poppler
def test_no_name_is_broken_however_wide_the_table():
    arms = [f"learning_rate-0.000{n}_gamma-0.99_n_steps-2048" for n in range(9)]
    key = "agent.policy_kwargs.features_extractor_kwargs.features_dimension"
    path = "experiments/" + "a_long_folder/" * 9 + "e.yaml"
    content = made(Table("", ["Setting", *arms], [[key, *["-1234.5"] * 9]]), Paragraph(path))
    words = poppler("pdftotext", content, "-", "-").decode().split()
    assert set(words) == {"Title", "Setting", *arms, key, "-1234.5", path, "1"}


@needs_poppler
@pytest.mark.parametrize(
    "pair", [("学习", "策略"), ("かな", "カナ"), ("한국", "사람"), ("هل", "في")]
)
def test_two_words_of_another_script_look_different_as_boxes_would_not(pair):
    pages = [poppler("pdftoppm", made(Paragraph(word)), "-gray", "-r", "60") for word in pair]
    assert pages[0] != pages[1]


@needs_poppler
def test_chinese_can_be_searched_for_and_its_bytes_are_stable():
    content = made(Paragraph("PPO 学习更快"), Table("", ["策略"], [["快"]]))
    assert "学习更快" in poppler("pdftotext", content, "-", "-").decode()
    assert content == made(Paragraph("PPO 学习更快"), Table("", ["策略"], [["快"]]))


def test_a_cell_taller_than_a_page_goes_on_and_every_script_keeps_its_bytes():
    table = Table("", ["策略", "هل"], [["word " * 3000, "1"]])
    content = made(table)
    assert content.count(b"/Type /Page\n") > 1
    assert content == made(table)


def test_a_figure_has_every_glyph_that_its_text_needs():
    def picture(name):
        figure = Figure(figsize=(3, 1))
        figure.subplots().barh([name], [1])
        figure.suptitle("हिन्दी \U0001f680")
        with static.report_style(), warnings.catch_warnings():
            warnings.simplefilter("error")  # Matplotlib warns of each glyph that it lacks
            return np.asarray(Image.open(io.BytesIO(static.export(figure)[0])).convert("L"))

    assert not np.array_equal(picture("学习"), picture("策略"))
