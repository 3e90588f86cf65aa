"""What the names of features and samples say about an assay."""

import re
from collections.abc import Sequence

_MAX_TESTED_NAMES = 100
# In order of precedence. A kind needs half of the tested names to match at their start.
_FEATURE_PATTERNS = {
    "generic": r"(?i:(f|x|v|c|w|var|col|column|feat|feature|att|attr|attribute|dim|pixel|px|word)[ _.-]?\d+$)",
    "variant": r"rs\d+|(?i:snp[ _.-]?\d)|AX-\d|(chr)?(\d\d?|[XY])[:_]\d+([:_][ACGT]+[:_/>][ACGT]+(_\w+)?)?$",
    "methylation": r"cg\d{8}",
    "taxon": r"(?i:(z?otu|asv|taxon|taxa|denovo|genus|species|sgb)[ _.-]?\d)|.*\b[dkpcofgs]__|[0-9a-f]{32}$"
    r"|[ACGT]{60,}$|(Root|Bacteria|Archaea|Fungi)[;|.]"
    r"|\w+(aceae|bacter|bacterium|coccus|bacillus|monas|ella|oides|idium|spira|vibrio|myces)(\b|_)",
    "probe": r"\S+_(at|st)$|AFFX-|ILMN_\d|A_\d\d_P\d",
    "analyte": r"(sp\||tr\||CON__)?([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})\b|\w+_(HUMAN|MOUSE|YEAST)"
    r"|HMDB\d|M\d+T\d+|seq\.\d+\.\d|(?i:(prot|protein|pep|peptide|metabolite|compound|lipid|mz)[ _.-]?\d)",
    "gene": r"ENS[A-Z]*[GT]\d{6}|[NX][MR]_\d{4}|FBgn\d|WBGene\d|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC]"
    r"|[a-z]{3}-(miR|mir|let)-|(?i:(gene|transcript)[ _.-]?\d)|(chr)?(\d\d?|[XY])[:_-]\d+[-_]\d+$",
    "word": r"[a-z][a-z' _-]*$",
}
_BARCODE = re.compile(r"(.*[_:.-])?[ACGT]{12,}([-._]\w+)?$|(?i:cell[ _.-]?\d)")
# Prefixes of large gene families, which any list of human or mouse gene symbols contains.
_GENE_FAMILY = re.compile(
    r"(SLC|ZNF|ZFP|RP[LS]|MRP[LS]|TMEM|CD|IL|COL|KRT|FAM|CCDC|CYP|RAB|ATP|CX?CL|EIF|USP|ABC[A-G]|LINC|GM|S100A)\d"
    r"|MT-|HLA-|NDUF|PSM[A-D]|HOX[A-D]|ACTB$|GAPDH$|TP53$",
    re.IGNORECASE,
)


def classify_feature_names(names: Sequence[str] | None) -> str | None:
    """Return a key of `_FEATURE_PATTERNS` or "other", or None if the names only number the columns."""
    if names is None:
        return None
    tested = _take_evenly(names, _MAX_TESTED_NAMES)
    if all(name.isdecimal() for name in tested) and max(map(len, tested)) <= len(str(len(names))):
        return None
    for kind, pattern in _FEATURE_PATTERNS.items():
        if 2 * sum(map(bool, map(re.compile(pattern).match, tested))) >= len(tested):
            return None if kind == "generic" else kind
    matches = filter(None, map(_GENE_FAMILY.match, _take_evenly(names, 10 * _MAX_TESTED_NAMES)))
    return "gene" if len({match[0].rstrip("0123456789").upper() for match in matches}) >= 4 else "other"


def are_cell_barcodes(names: Sequence[str] | None) -> bool:
    tested = _take_evenly(names or (), _MAX_TESTED_NAMES)
    return 2 * sum(map(bool, map(_BARCODE.match, tested))) > len(tested)


def _take_evenly(names: Sequence[str], max_count: int) -> list[str]:
    return [name[:200] for name in names[:: len(names) // max_count + 1]]
