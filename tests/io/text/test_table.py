import bz2
import gzip
import hashlib
import io
import lzma
import os
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fsel import DataError, UsageError, load
from fsel.io import source
from fsel.io.text.delimited import read_rows

CLEAN = "sample,a,b,c,label\ns1,1.5,-2,1200.25,x\ns2,0.25,3,4,y\ns3,7,8.125,9,x\ns4,0,1,2.5,y\n"
VALUES = [[1.5, -2, 1200.25], [0.25, 3, 4], [7, 8.125, 9], [0, 1, 2.5]]
HEADER, BODY = CLEAN.split("\n", 1)


def map_cells(transform, separator=","):
    return "".join(separator.join(map(transform, line.split(","))) + "\n" for line in CLEAN.splitlines())


VARIANTS = {
    "tabs": map_cells(str, "\t"),
    "semicolons": map_cells(str, ";"),
    "bars": map_cells(str, "|"),
    "aligned with spaces": map_cells("{:>9}".format, " "),
    "decimal commas": map_cells(lambda cell: cell.replace(".", ","), ";"),
    "decimal commas, tabs": map_cells(lambda cell: cell.replace(".", ","), "\t"),
    "quoted decimal commas": map_cells(lambda cell: '"' + cell.replace(".", ",") + '"'),
    "quoted": map_cells('"{}"'.format),
    "quoted and padded": map_cells('"{}"'.format, ", "),
    "padded": map_cells(" {} ".format),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n,,,,\n",
    "comments": "# made by, a, tool\n" + CLEAN.replace("s3", "# pause\ns3") + "# end\n",
    "header as a comment": "#" + CLEAN,
    "title": "Table S1, all values\n\n" + CLEAN,
    "padded title": "Table S1,,,,\nExported,2024-01-31,,,\n" + CLEAN,
    "sep line": "sep=;\n" + map_cells(str, ";"),
    "footer": CLEAN + "\nSource: the lab\n",
    "units": f"{HEADER}\n,mg,mg,-,\n{BODY}",
    "total": CLEAN + "Total,8.75,10.125,1215.75,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "leading separators": "".join("," + line for line in CLEAN.splitlines(True)),
    "empty corner": CLEAN.removeprefix("sample"),
    "short header": CLEAN.removeprefix("sample,"),
    "row counter": "".join(f"{i or ''},{line}" for i, line in enumerate(CLEAN.splitlines(True))),
    "upper-case header": CLEAN.replace("label", "LABEL"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "number spellings": CLEAN.replace("-2", "−2").replace("0.25", "+.25").replace("8.125", "8.125E+00"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}
VARIANTS["number spellings"] = VARIANTS["number spellings"].replace("120+.25", "1200.25")


@pytest.fixture(params=[None, 24], ids=["one block", "many blocks"])
def block_size(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(source, "_BLOCK_BYTES", request.param)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_reads_the_same_however_it_was_saved(write, variant, block_size):
    dataset = load(write(VARIANTS[variant]))
    assert_array_equal(dataset.X, VALUES)
    assert (dataset.feature_names, dataset.sample_names) == (["a", "b", "c"], ["s1", "s2", "s3", "s4"])
    assert dataset.labels.tolist() == list("xyxy")


@pytest.mark.parametrize("spelling", ["", "NA", "NaN", "n/a", "?", "null", "#N/A", ".", "-", "#DIV/0!"])
@pytest.mark.parametrize("variant", ["tabs", "decimal commas"])
def test_missing_values(write, spelling, variant, block_size):
    separator = "\t" if variant == "tabs" else ";"
    text = VARIANTS[variant]
    for value in ("3", "4", "9", "0"):
        text = text.replace(f"{separator}{value}{separator}", f"{separator}{spelling}{separator}")
    assert_array_equal(load(write(text)).X, np.where(np.isin(VALUES, [3, 4, 9, 0]), np.nan, VALUES))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-7], "Line 5 .* has 3 cells, but the table has 5 columns. Is the file truncated"),
        (CLEAN + "s5", "Line 6 .* has 1 cells"),
        (CLEAN.replace("s2,", "s2,1,"), "Line 3 .* has 6 cells"),
        (CLEAN.replace("8.125", "<0.01"), "Line 4 .* '<0.01' in column 'b', which is not a number"),
        (CLEAN.replace("8.125", "true"), "Line 4 .* 'true' in column 'b'"),
        (CLEAN.replace("8.125", "1_0"), "Line 4 .* '1_0' in column 'b'"),
        (CLEAN + CLEAN, "Line 6 .* repeats the header"),
        (CLEAN.replace("s3", '"s3'), "Line 4 .* opens a quote"),
        (VARIANTS["tabs"].replace("8.125", "8,5"), "Line 4 .* decimal mark"),
        ("gene;a;b\ng1;1.234;7\ng2;56;2.000\n", "'1.234' could be 1.234 or 1234"),
        ("a,b\n10%,1\n20%,2\n30%,3\n", "Line 2 .* '10%' in column 'a'"),
        ("1.5,oops,2.5\n1.5,2.5,3.5\n4.5,5.5,6.5\n", "Line 1 .* 'oops'"),
        ("a,b,c\n" + "1,2,3,4,5\n" * 3, "header on line 1 .* 3 cells, but the rows have 5"),
        (HEADER, "no numbers"),
        ("", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated"),
    ],
)
def test_an_invalid_table_is_an_error_that_names_the_cause(write, content, message, block_size):
    with pytest.raises(DataError, match=message):
        load(write(content))


def test_a_truncated_gzip_stream_names_the_line(write):
    text = "".join(f"{i},{i * i}\n" for i in range(200_000))
    with pytest.raises(DataError, match=r"truncated: its data ends early after line \d"):
        load(write(gzip.compress(text.encode(), 1)[:-1000]))


NAMES = ["NA", "nan", "001", "[bold]x", "<b>", "a,b", "dup", "dup", "=1+1", 'say "hi"', "two\nlines", "#5"]


def test_names_are_verbatim(write, block_size):
    quoted = ['"' + name.replace('"', '""') + '"' for name in NAMES]
    in_header = ",".join(quoted) + "\n" + (",".join(["1.5", "NA"] * 6) + "\n") * 3
    assert load(write(in_header)).feature_names == NAMES
    in_rows = "gene,s1,s2\n" + "".join(f"{name},1.5,NA\n" for name in quoted[:-1]) + "g,1,2\n"
    assert load(write(in_rows)).feature_names == [*NAMES[:-1], "g"]


@pytest.mark.parametrize(
    ("text", "names", "shape"),
    [
        ("1,2,3\n4,5,6\n7,8,9\n", None, (3, 3)),
        ("0,1,2\n4,5,6\n7,8,9\n", None, (3, 3)),
        ("1.5\n2.5\n3.5\n", None, (3, 1)),
        ("1,2,a\n4,5,b\n7,8,a\n", None, (3, 2)),
        ("NA,2.5\n4,5\n7,8\n", None, (3, 2)),
        ("0,1,2\n.4,.5,.6\n.7,.8,.9\n", ["0", "1", "2"], (2, 3)),
        (",0,1\n0,4,5\n1,7,8\n2,1,1\n", ["0", "1"], (3, 2)),
        ('"17","3"\n4,5\n7,8\n', ["17", "3"], (2, 2)),
        (
            "7157,672,1956,25,207\n" + "1.5,0.5,2.5,1.5,3.5\n" * 3,
            ["7157", "672", "1956", "25", "207"],
            (3, 5),
        ),
        ("id,400.5,401.5\nk,1.5,2.5\n", ["400.5", "401.5"], (1, 2)),
        ("# a b\n1e+00 2e+00\n3e+00 4e+00\n", ["a", "b"], (2, 2)),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n"3" 9 9\n', ["a", "b"], (3, 2)),
    ],
)
def test_header_detection(write, text, names, shape):
    dataset = load(write(text))
    assert (dataset.feature_names, dataset.shape) == (names, shape)


def build_tall_table(corner, names, header="p,q"):
    return f"{corner},{header}\n" + "".join(f"{name},{i},{i * i}\n" for i, name in enumerate(names))


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        (build_tall_table("gene", "abcd"), "columns"),
        (build_tall_table("target", ["ACTB", "GAPDH", "TP53", "z"]), "columns"),
        (build_tall_table("", [f"ENSG0000000000{i}" for i in range(4)]), "columns"),
        (build_tall_table("", "abcd", "GSM100,GSM101"), "columns"),
        (build_tall_table("Entrez_ID", [7157, 672, 25, 207]), "columns"),
        (build_tall_table("Sample", "abcd"), "rows"),
        (build_tall_table("", range(4)), "rows"),
        (build_tall_table("", "a"), "rows"),
    ],
)
def test_orientation_by_names(write, text, samples):
    dataset = load(write(text))
    assert dataset.source["orientation"] == f"samples in {samples}"
    assert dataset.shape[samples == "rows"] == 2
    assert dataset.from_sequencing == (samples == "columns")


def test_a_tall_table_without_evidence_is_ambiguous(write):
    path = write(build_tall_table("id", "abcd"))
    with pytest.raises(DataError, match=r"ambiguous.*samples='rows'"):
        load(path)
    assert_array_equal(load(path, samples="rows").X, load(path, samples="columns").X.T)
    assert load(path, labels=write("x\ny\n", "two.txt")).shape == (2, 4)
    assert load(path, labels=write("x\ny\nx\ny\n", "four.txt")).shape == (4, 2)


@pytest.mark.parametrize("row", ["class,x,y,x", "class,1,2,1"])
@pytest.mark.parametrize("index", [1, 6])
def test_a_row_of_labels(write, row, index):
    lines = ["id,p,q,r", *(f"g{i},{i}.5,2,3" for i in range(5))]
    lines.insert(index, row)
    dataset = load(write("\n".join(lines)))
    assert dataset.feature_names == ["g0", "g1", "g2", "g3", "g4"]
    assert dataset.X[0].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    assert dataset.labels[0] == dataset.labels[2] != dataset.labels[1]


def test_a_header_of_several_rows_as_pandas_writes_it(write):
    dataset = load(write("group,A,A,B\n,p,q,r\ngene,,,\nu,1,2,3\nv,4,5,6\n"), target="group")
    assert (dataset.sample_names, dataset.feature_names) == (list("pqr"), list("uv"))
    assert dataset.labels.tolist() == list("AAB")


def test_feature_counts_annotations_are_not_data(write):
    path = write(
        '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "g.gtf"\n'
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\tbam/A-1.bam\tbam/B.sorted.bam\n"
        "g1\t1\t10\t20\t+\t11\t5\t6\ng2\t1;1\t30;50\t40;60\t-;-\t22\t7\t8\ng3\tX\t1\t2\t+\t2\t0\t9\n"
    )
    dataset = load(path, labels=write("id,group\nB,t\nA-1,c\n", "sheet.csv"))
    assert dataset.X.tolist() == [[5, 7, 0], [6, 8, 9]]
    assert dataset.labels.tolist() == ["c", "t"]
    assert dataset.source["format"] == "featureCounts"
    assert dataset.source["ignored_columns"] == ["Chr", "Start", "End", "Strand", "Length"]
    with pytest.raises(UsageError, match="samples='rows' does not apply"):
        load(path, samples="rows")


def test_length_is_data_only_beside_samples_in_rows(write):
    table = "{},p,Length,q,note\na,1,2,3,u\nb,4,5,6,v\n"
    assert load(write(table.format("gene"))).X.tolist() == [[1, 4], [3, 6]]
    assert load(write(table.format("sample"))).X.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert load(write(table.format("gene")), annotations=["q"]).sample_names == ["p"]
    with pytest.raises(DataError, match="Did you mean 'note'"):
        load(write(table.format("gene")), annotations=["notes"])


def test_htseq_counters_are_not_genes(write):
    dataset = load(write("gene\tp\tq\ng1\t1\t2\ng2\t3\t4\n__no_feature\t90\t80\n__ambiguous\t9\t8\n"))
    assert dataset.feature_names == ["g1", "g2"]
    assert dataset.X.tolist() == [[1, 3], [2, 4]]


def test_booleans_are_features_and_ids_are_not(write):
    dataset = load(write("patient_id,protein,smoker,y\n17,3.5,True,0\n4,1.5,False,1\n9,2,True,1\n"))
    assert dataset.X.tolist() == [[3.5, 1], [1.5, 0], [2, 1]]
    assert dataset.sample_names == ["17", "4", "9"]


@pytest.mark.parametrize(
    ("target", "labels", "features"), [("first", [1, 2], "qr"), ("last", [5, 6], "pq"), ("Q", [3, 4], "pr")]
)
def test_the_target_is_never_a_feature(write, target, labels, features):
    dataset = load(write("id,p,q,r\na,1,3,5\nb,2,4,6\n"), target=target)
    assert (dataset.labels.tolist(), dataset.feature_names) == (labels, list(features))


def test_an_unknown_or_ambiguous_target_is_an_error(write):
    with pytest.raises(DataError, match="Did you mean 'label'"):
        load(write(CLEAN), target="lable")
    with pytest.raises(DataError, match="Choose one with `target`"):
        load(write("a,class,label\n1,x,y\n2,y,x\n"))
    with pytest.raises(UsageError, match="`matrix` does not apply"):
        load(write(CLEAN), matrix="X")


def test_standard_input_and_pipes(monkeypatch):
    content = gzip.compress(CLEAN.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, content)
    os.close(write_descriptor)
    for path in ("-", f"/dev/fd/{read_descriptor}"):
        dataset = load(path)
        assert_array_equal(dataset.X, VALUES)
        assert dataset.source["sha256"] == hashlib.sha256(content).hexdigest()
    os.close(read_descriptor)


def test_read_rows(write):
    assert read_rows(write(gzip.compress('\ufeffa;b\r\n\r\n"c;d"; e\r\n'.encode()))) == [
        ["a", "b"],
        ["c;d", "e"],
    ]
    assert read_rows(write("TP53|7157\nmy gene|1\na,b\n")) == [["TP53|7157"], ["my gene|1"], ["a,b"]]
    assert read_rows(write("")) == []
