"""Declarative profiles of the tables that known tools write. The first profile that matches applies.

Each pattern is a regular expression for a whole header. It ignores letter case, and a space in it also matches
the dot or underscore that R and other tools substitute.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TableProfile:
    name: str
    signature: tuple[
        str, ...
    ]  # each pattern matches a header, or a cell of the first row if there is no header
    samples: str = "columns"
    id_columns: tuple[str, ...] = ()  # in order of preference
    # Patterns for the columns of data, in order of preference. The first group is the name of the column.
    data_columns: tuple[str, ...] = ()
    # Without `data_columns`: columns that are not data. The others are judged as in any table.
    other_columns: str = ""
    ignored_columns: str = ""  # neither data nor a sample field
    annotation_columns: str = ""  # become feature annotations
    flag_columns: str = ""  # a row with "+" or "true" in such a column is dropped
    dropped_ids: str = ""  # a row whose ID starts with a match is dropped
    is_zero_missing: bool = False
    missing_codes: Mapping[str, str] = field(default_factory=dict)  # by header of a sample field
    duplicate_id_advice: str = ""  # if set, a repeated row ID is an error with this advice
    assay: str | None = None
    rejection: str = ""  # if set, the table is not a matrix of samples, for this reason


ONE_SAMPLE = "holds one sample. Merge the files of all samples into one table, with a column for each"
LONG_FORMAT = (
    "is in long format, with a row for each sample and feature. Pivot it to one row for each sample and one column "
    "for each feature"
)
# Rows in which read counters report unassigned reads: STAR, and current and early HTSeq.
UNASSIGNED_READ_ROWS = frozenset(
    [
        *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
        *(
            prefix + name
            for prefix in ("__", "")
            for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
        ),
    ]
)

PROFILES = (
    TableProfile("RSEM output", ("effective_length", "expected_count", "TPM"), rejection=ONE_SAMPLE),
    TableProfile("salmon output", ("EffectiveLength", "TPM", "NumReads"), rejection=ONE_SAMPLE),
    TableProfile("kallisto output", ("eff_length", "est_counts", "tpm"), rejection=ONE_SAMPLE),
    TableProfile("STAR output", ("unstranded", "stranded_first", "stranded_second"), rejection=ONE_SAMPLE),
    TableProfile("DIA-NN report", ("Run", "Precursor Id", "Precursor Quantity"), rejection=LONG_FORMAT),
    TableProfile(
        "Spectronaut report", ("R (FileName|Condition)", "(PG|PEP|EG|FG) .*"), rejection=LONG_FORMAT
    ),
    TableProfile("MaxQuant evidence", ("Raw file", "Sequence", "Intensity"), rejection=LONG_FORMAT),
    TableProfile(
        "featureCounts",
        ("Geneid", "Chr", "Start", "End", "Strand", "Length"),
        id_columns=("Geneid",),
        other_columns="Chr|Start|End|Strand|Length",
        annotation_columns="gene (name|type|biotype)",
    ),
    TableProfile(
        "MaxQuant",
        (
            "(Majority )?protein IDs|Leading (razor protein|proteins)",
            "(LFQ intensity|Reporter intensity|Intensity|iBAQ|Ratio H.L) .+",
        ),
        id_columns=("Protein IDs", "Majority protein IDs", "Sequence", "Sequence window"),
        data_columns=(
            "LFQ intensity (.+)",
            r"Reporter intensity corrected (\d+ .+)",
            r"Reporter intensity corrected (\d+)",
            "Ratio H.L normalized (?!_*_[123]$)(.+)(?<!___[123])",
            "Intensity (?!_*_[123]$|[LMH]$)(.+)(?<!___[123])",
            "iBAQ (?!peptides$)(.+)",
        ),
        annotation_columns="Gene names|Protein names|Leading (razor protein|proteins)|Positions within proteins",
        flag_columns="Reverse|Decoy|(Potential )?contaminant|Only identified by site",
        dropped_ids="REV__|CON__",
        is_zero_missing=True,
        assay="intensity",
    ),
    TableProfile(
        "FragPipe",
        ("Protein Probability|Combined Total Peptides|Mapped Proteins", ".+ Intensity"),
        id_columns=("Modified Sequence", "Peptide Sequence", "Protein"),
        data_columns=(
            "(.+) MaxLFQ Intensity",
            "(?!(?:Total|Unique|Razor) Intensity)(.+)(?<!Unique)(?<!Total)(?<!Razor) Intensity",
        ),
        annotation_columns="Gene( Names)?|Protein ID|(Protein )?Description",
        dropped_ids="rev_|contam_",
        is_zero_missing=True,
        assay="intensity",
    ),
    TableProfile(
        "FragPipe TMT",
        ("Index", "NumberPSM|MaxPepProb", "ReferenceIntensity"),
        id_columns=("Index",),
        other_columns="NumberPSM|MaxPepProb|ReferenceIntensity|Start|End|Spectrum Number|Protein Length",
        annotation_columns="Gene|Protein( ?ID)?",
        assay="intensity",
    ),
    TableProfile(
        "DIA-NN",
        ("Protein Group|Genes", "First Protein Description|N Sequences|Protein Names"),
        id_columns=("Precursor Id", "Protein Group", "Genes"),
        other_columns="N (Proteotypic )?Sequences|Proteotypic|Precursor Charge",
        annotation_columns="Genes|Protein (Group|Names)|First Protein Description",
        assay="intensity",
    ),
    TableProfile(
        "Spectronaut",
        (r"PG (ProteinGroups|ProteinAccessions|Genes)",),
        id_columns=(
            "EG PrecursorId",
            "PEP StrippedSequence",
            "PG ProteinGroups",
            "PG ProteinAccessions",
            "PG Genes",
        ),
        data_columns=(
            r"(?:X?.\d+.. ?)?(.+) (?:PG|PEP) Quantity",
            r"(?:X?.\d+.. ?)?(.+) EG TotalQuantity.*",
            r"(?:X?.\d+.. ?)?(.+) PG (?:MS2|MS1|Log2)Quantity",
        ),
        other_columns=r"(PG|PEP|EG|FG)\..*",
        annotation_columns="PG (Genes|ProteinGroups|ProteinNames|ProteinDescriptions)",
        assay="intensity",
    ),
    TableProfile(
        "PLINK",
        ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"),
        samples="rows",
        id_columns=("IID",),
        other_columns="FID|PAT|MAT|SEX|PHENOTYPE",
        missing_codes={"PHENOTYPE": "-9", "SEX": "0"},
        assay="genotype",
    ),
    TableProfile(
        "PLINK, transposed",
        ("CHR", "SNP", "POS", "COUNTED"),
        id_columns=("SNP",),
        other_columns=r"CHR|\(C\)M|POS|COUNTED|ALT",
        annotation_columns="CHR|POS|COUNTED",
        assay="genotype",
    ),
    TableProfile(
        "mothur",
        ("label", "Group", "num(Otus|ASVs|Phylos)"),
        samples="rows",
        id_columns=("Group",),
        ignored_columns="label|num(Otus|ASVs|Phylos)",
        duplicate_id_advice="Keep the rows of one `label`, the distance that defines the OTUs.",
        assay="microbiome",
    ),
    TableProfile(
        "cBioPortal",
        ("Hugo_Symbol", "Entrez_Gene_Id"),
        id_columns=("Hugo_Symbol",),
        other_columns="Entrez_Gene_Id|Cytoband|Locus ID",
        annotation_columns="Entrez_Gene_Id|Cytoband",
    ),
    TableProfile(
        "salmon, merged",
        ("gene_id", "gene_name|tx"),
        id_columns=("tx", "transcript_id", "gene_id"),
        other_columns="gene_id|gene_name",
        annotation_columns="gene_id|gene_name|gene (bio)?type",
    ),
)
