"""Encodings, compression, and the attribution of errors to the file or to fsel."""

import bz2
import gzip
import lzma
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from fsel import DataError, load
from fsel.io.ranking_file import read_ranking
from fsel.io.source import open_source

CASES = Path(__file__).parents[1] / "data" / "cases"
TABLE = "sample,Größe µg,b\nKöln,1,2\nSète,3,4\n"


@pytest.mark.parametrize("name", ["cp1252.csv", "utf16.txt", "level1.csv.bz2"])
def test_other_encodings_and_compression_levels_give_the_same_values(name):
    dataset = load(CASES / name)
    assert_array_equal(dataset.X, load(CASES / "P.csv").X)
    assert dataset.feature_names[1] == ("f1" if name.endswith("bz2") else "Größe µg")


def test_a_geo_file_may_be_latin1():
    assert load(CASES / "geo_latin1.txt").shape[0] > 1


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_tables_sheets_and_lists_in_each_encoding(write, encoding, compress):
    def write_encoded(text, name):
        text = "\ufeff" * (encoding == "utf-16-be") + text.replace("\n", "\r\n")
        return write(compress(text.encode(encoding)), name)

    sheet = write_encoded("sample,group\nSète,naïve\nKöln,€\n", "sheet")
    dataset = load(write_encoded(TABLE, "table"), labels=sheet)
    assert (dataset.feature_names, dataset.labels.tolist()) == (["Größe µg", "b"], ["€", "naïve"])
    assert read_ranking(write_encoded("Größe µg\nb\n", "list")).names == dataset.feature_names


@pytest.mark.parametrize("block_bytes", [1, 7, 2**20])
@pytest.mark.parametrize(
    ("encoding", "last_line"),
    [("cp1252", "é"), ("utf-8", "é"), ("utf-8", "±§¶×÷¬ ™\x1b"), ("utf-8", "基因😀"), ("utf-16", "上😀")],
)
def test_the_first_non_ascii_character_may_be_in_any_block(
    write, monkeypatch, block_bytes, encoding, last_line
):
    monkeypatch.setattr("fsel.io.source._BLOCK_BYTES", block_bytes)
    lines = ["a,1", "", "b,2", last_line]
    with open_source(str(write("\r\n".join(lines).encode(encoding)))) as source:
        assert list(source.iter_lines()) == list(source.iter_lines()) == lines


def test_mixed_encodings_are_an_error(write, monkeypatch):
    monkeypatch.setattr("fsel.io.source._BLOCK_BYTES", 16)
    with pytest.raises(DataError, match="mixes encodings: byte 0xe9"):
        load(write(TABLE.encode() + "é,5,6\n".encode("cp1252")))


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("content", [b"\n", b"1,2\n", b"\x93NUMPY"])
def test_decompression_is_bounded(write, monkeypatch, compress, content):
    monkeypatch.setattr("fsel.io.source._UNCHECKED_DECOMPRESSED_BYTES", 2**14)
    with pytest.raises(DataError, match="expands to over 500 times"):
        load(write(compress(content * (2**20 // len(content)))))


@pytest.mark.parametrize("error_type", [KeyError, TypeError, ValueError, IndexError])
@pytest.mark.parametrize(
    ("name", "function"),
    [("P.csv", "fsel.io.text.table.read_table"), ("seuratdisk_raw.h5ad", "fsel.io.formats.h5ad.read_frame")],
)
def test_a_fault_in_a_reader_is_not_reported_as_a_damaged_file(monkeypatch, name, function, error_type):
    def raise_error(*_, **keywords):
        raise error_type("a fault")

    monkeypatch.setattr(function, raise_error)
    with pytest.raises(error_type) as raised:
        load(CASES / name)
    assert raised.type is error_type
