"""Conventional headers and identifiers of labels, names and annotations."""

import re
from collections.abc import Iterable, Sequence

from fsel.errors import DataError, format_list, format_option

MATRIX_WORDS = ("x", "fea", "data")
LABEL_WORDS = ("label", "labels", "class", "classes", "target", "targets", "gnd", "y")
SAMPLE_FIELD_WORDS = {*LABEL_WORDS, "batch"} - {"y"}
GROUP_WORDS = ("group", "groups", "condition", "batch", "cluster", "type", "status")

_NAME_ENDING = r"s?(id|name|symbol|accession|acc|number|no|code|barcode|identifier)?s?"
_FEATURE_WORD = re.compile(
    r"(gene|genestable|probe|probeset|feature|transcript|protein|proteingroup|majorityprotein|peptide|symbol"
    r"|hgnc|mgi|hugo|externalgene|entrez|entrezgene|ensembl|ensemblgene|ensembltranscript|refseq|uniprot|orf"
    rf"|yorf|locus|locustag|mirna|otu|asv|taxon|taxa|clade|metabolite|compound|cpg|snp|peak){_NAME_ENDING}"
    r"|idref|trackingid|targetid|ilmnid|hybridizationref|compositeelementref"
)
_SAMPLE_WORD = re.compile(
    r"(sample|cell|barcode|patient|subject|participant|individual|specimen|donor|mouse|animal|obs"
    rf"|observation|instance){_NAME_ENDING}|geoaccession|caseid|runid"
)
_NEUTRAL_WORD = re.compile(r"(row)?(id|name)s?|identifier|index|row|unnamed0|")
_ENDS_IN_ID = re.compile(r".*([ _.-](?i:id)|[a-z](ID|Id))")
_ANNOTATION_WORD = re.compile(
    r"(gene|transcript|tx|exon|feature|eff|effective|sequence|chrom|chr)?"
    r"(length|len|start|end|stop|strand|width)(position|pos|bp)?|chr|chrom|chromosome(name)?|seqnames?|pos"
    r"|position|mapinfo|gc|gccontent|percentgc|description|charges?|mz|rt|retentiontime|mass|mw"
    r"|molweight(kda)?|gweight|gorder"
    r"|basemean|aveexpr|logcpm|logfc|log2fc|log2foldchange|foldchange|lfcse|stat|pval|pvalue"
    r"|padj|adjpval|qvalue|fdr|(ncbi)?taxid|taxonomyid"
)
_DESCRIPTOR_WORD = re.compile(
    r"(row|average|best)?(mz|rt|retentiontime)(min|med|minutes)?|(neutral|exact)mass(da)?|adduct(type)?|formula"
    r"|inchikey|chr|chrom|chromosome|seqnames|strand|start|end|basemean|aveexpr|logcpm|logfc|log2foldchange|padj"
    r"|adjpval|fdr|pvalue|taxonomy(id|lvl)?|taxid|kingdom|phylum|genus|mwkda|molweightkda|coverage|uniquepeptides"
    r"|accession|fattyacid|lipidion"
)
_SUMMARY_KINDS = {
    word: kind
    for kind, words in {
        "sum": "total totals sum grandtotal rowsum rowsums colsum colsums",
        "mean": "mean means average avg rowmean rowmeans colmean colmeans",
        "median": "median",
        "sd": "sd std stdev stddev standarddeviation",
        "variance": "var variance",
        "min": "min minimum",
        "max": "max maximum",
    }.items()
    for word in words.split()
}
_FEATURE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{6}|[NX][MRP]_\d{4}|FBgn\d|WBGene\d|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC]|ILMN_\d|cg\d{8}"
    r"|A_\d\d_P\d|AFFX-|\S+_at$|rs\d{3,}$|[a-z]{3}-(miR|mir|let)-"
    r"|(?i:(gene|probe|feature|otu|asv)[ _.-]?\d+$)"
)
_SAMPLE_ID = re.compile(
    r"GSM\d{3}|[SED]R[RXS]\d{5}|SAM[NED]\w?\d{5}|TCGA[-.]\w\w[-.]|GTEX[-.]|(.*[_:-])?[ACGT]{14,16}([-._]\d+)?$"
    r"|(?i:(sample|cell|patient|subject)[ _.-]?\d+$|.+\.(raw|mzml|mzxml|wiff|cdf|bam|cel|rcc|fastq|fq|idat)\b)"
)
_COMMON_GENES = {"ACTB", "GAPDH", "B2M", "TP53", "EEF1A1", "RPLP0", "MALAT1", "A2M", "MYC", "EGFR", "XKR4"}
_CONDITION = re.compile(r"(?i)(^|[ _.-])(ctrl|control|wt|ko|treated|untreated|mock|rep|replicate)[ _.-]?\d")


def normalize_header(name: str) -> str:
    """Return the name's letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", name).casefold()


def is_feature_id_header(header: str) -> bool:
    return bool(_FEATURE_WORD.fullmatch(normalize_header(header)))


def is_sample_id_header(header: str) -> bool:
    return bool(_SAMPLE_WORD.fullmatch(normalize_header(header)))


def is_row_id_header(header: str) -> bool:
    """Return whether a column with this header is likely to identify the rows."""
    return (
        is_feature_id_header(header)
        or is_sample_id_header(header)
        or bool(_NEUTRAL_WORD.fullmatch(normalize_header(header)) or _ENDS_IN_ID.fullmatch(header))
    )


def has_id_suffix(header: str) -> bool:
    """Return whether the header is like `patient_id` or `GeneID`."""
    return bool(_ENDS_IN_ID.fullmatch(header))


def is_row_counter_header(header: str) -> bool:
    """Return whether this is a header that programs and people give to row numbers."""
    return header in ("X", "...1") or normalize_header(header) in ("no", "nr", "num", "number")


def get_summary_kind(name: str) -> str | None:
    """Return the statistic that a word in `name` denotes, such as "mean" for `Average` or `ctrl_avg`."""
    words = (normalize_header(name), *re.split(r"[\W_]+", name.casefold()))
    return next((_SUMMARY_KINDS[word] for word in words if word in _SUMMARY_KINDS), None)


def is_summary_name(name: str) -> bool:
    """Return whether `name` is nothing but a statistic that no sample is called."""
    return _SUMMARY_KINDS.get(normalize_header(name)) in ("sum", "mean", "median", "sd")


def is_feature_descriptor(header: str) -> bool:
    """Return whether a column with this header describes features, and is seldom a measurement of samples."""
    return bool(_DESCRIPTOR_WORD.fullmatch(normalize_header(header)))


def find_feature_descriptor(headers: Sequence[str]) -> str | None:
    """Return the first of at least two different feature descriptors at either end of `headers`."""
    descriptors = list(dict.fromkeys(filter(is_feature_descriptor, (*headers[:30], *headers[-30:]))))
    return descriptors[0] if len(descriptors) > 1 else None


def is_feature_annotation_header(header: str) -> bool:
    """Return whether a column with this header is no sample, in a table that has features in rows."""
    return bool(_ANNOTATION_WORD.fullmatch(normalize_header(header))) or is_feature_id_header(header)


def find_feature_id_example(names: Sequence[str] | None) -> str | None:
    """Return an example if the names are those of genes, probes or the like."""
    if names is None:
        return None
    common_genes = _COMMON_GENES.intersection(map(str.upper, names[:100_000]))
    return min(common_genes) if len(common_genes) >= 3 else _find_example(_FEATURE_ID, names, 0.5)


def find_sample_id_example(names: Sequence[str] | None) -> str | None:
    """Return an example if the names are sample accessions, cell barcodes or the like."""
    return _find_example(_SAMPLE_ID, names or (), 0.5)


def find_condition_example(names: Sequence[str] | None) -> str | None:
    """Return an example if many of the names are numbered controls or replicates."""
    return _find_example(_CONDITION, names or (), 0.25, search=True)


def _find_example(
    pattern: re.Pattern[str], names: Sequence[str], min_fraction: float, search: bool = False
) -> str | None:
    sampled_names = names[:: len(names) // 200 + 1]
    matches = list(filter(pattern.search if search else pattern.match, sampled_names))
    return matches[0] if matches and len(matches) >= min_fraction * len(sampled_names) else None


def find_conventional_target(names: Iterable[str]) -> str | None:
    """Return the one name that conventionally marks labels. `y` may be a coordinate, so it comes last."""
    matches = [name for name in names if name.casefold() in LABEL_WORDS]
    matches = [name for name in matches if name.casefold() != "y"] or matches
    if len(matches) > 1:
        raise DataError(
            f"Any of {format_list(matches)} could hold the labels. Choose one with {format_option('target')}."
        )
    return matches[0] if matches else None
