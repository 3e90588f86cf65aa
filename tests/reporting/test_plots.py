from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from scipy.io import savemat

import fsel
from fsel.reporting.roc_curves import FALSE_POSITIVE_RATES, compute_mean_roc

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def data_path(planted, tmp_path):
    savemat(path := tmp_path / "<b>$x$ 基因.mat", {"X": planted[0], "Y": planted[1]})
    return path


@pytest.mark.parametrize("options", ["-m lapscore -k 4,8,12", "-k 5", "-m fisher -k 4,8 --task classify"])
def test_plot_has_a_point_for_every_row(cli, data_path, tmp_path, options):
    result = cli("evaluate", data_path, *options.split(), "--plot", tmp_path / "curve.svg")
    chart = ElementTree.parse(tmp_path / "curve.svg")
    tooltips = {title.text for title in chart.iter(f"{SVG}title")}
    assert len(result.rows) >= 2
    for row in result.rows:
        label = {"all": "all features"}.get(row["method"], f"{row['method']}, k = {row['k']}")
        assert f"{label.replace('random', 'random subsets')}: {100 * float(row['acc']):.1f}" in tooltips
    assert any(text.text.startswith(data_path.name) for text in chart.iter(f"{SVG}text"))


@pytest.mark.parametrize(("suffix", "signature"), [("svg", b"<svg"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_bytes_do_not_depend_on_the_time_or_the_user_style(
    cli, data_path, tmp_path, monkeypatch, suffix, signature
):
    contents = []
    for timestamp, font_size in ((0, 10), (10**9, 30)):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(timestamp))
        with matplotlib.rc_context({"axes.labelsize": font_size}):
            assert cli("evaluate", data_path, "-k", "4,8", "--plot", tmp_path / f"a.{suffix}").code == 0
        contents.append((tmp_path / f"a.{suffix}").read_bytes())
    assert contents[0].startswith(signature) and contents[0] == contents[1]


def test_unsupported_plot_format_fails_before_the_data_is_read(cli):
    result = cli("evaluate", "absent.mat", "--plot", "curve.jpg")
    assert result.code == 2 and ".svg, .png or .pdf" in result.err


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("classifier", ["knn", "lda"])
def test_area_under_the_mean_roc_curve_is_the_reported_auc(n_classes, classifier):
    y = np.arange(62) % n_classes
    X = np.random.default_rng(1).standard_normal((62, 10)) + 0.5 * y[:, None]
    options = {"task": "classify", "classifier": classifier, "metrics": "auc", "repeats": 2}
    result = fsel.evaluate(X, y, method="fisher", k=2, **options)
    curve = compute_mean_roc(result.prediction_set, result.prediction_set.repeats_by_row["fisher", 2])
    assert (np.diff(curve) >= -1e-12).all() and curve[-1] == pytest.approx(1)
    assert np.trapezoid(curve, FALSE_POSITIVE_RATES) == pytest.approx(result[0]["auc"], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "expected_texts", "roc_labels"),
    [
        (
            "-k 2 --task classify --metrics auc",
            {"AUC (%)", "sensitivity (%)"},
            ["fscore, k = 2", "all features"],
        ),
        ("-k 1,2,3,4,5,6 --task classify", {"balanced ACC (%)"}, ["fscore, k = 6", "all features"]),
        ("-k 2,4 --task regress", {"R² (%)"}, []),
        ("-k 2,4", {"ACC (%)", "NMI (%)"}, []),
    ],
)
def test_plot_suits_the_task(cli, data_path, tmp_path, options, expected_texts, roc_labels):
    assert (
        cli("evaluate", data_path, "-m", "fscore", *options.split(), "--plot", tmp_path / "a.svg").code == 0
    )
    texts = [text.text for text in ElementTree.parse(tmp_path / "a.svg").iter(f"{SVG}text")]
    assert expected_texts <= set(texts)
    assert [text.partition(": AUC")[0] for text in texts if ": AUC" in text] == roc_labels
