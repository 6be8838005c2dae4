"""The label and the meaning of each column that a page may show, and of the other words that pages use."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ..measures.measure import Measure


@dataclass(frozen=True)
class Term:
    """A term is the heading of a column, or another word that needs explaining."""

    label: str
    meaning: str = ""
    higher_is_better: bool | None = None
    """This is None where neither end is better."""
    decimals: int = 2
    is_p_value: bool = False
    parts: tuple["Term", ...] = ()
    """A term such as "Mean lDDT" has no meaning but that of its parts."""

    @property
    def explanation(self) -> str:
        if self.parts:
            return " ".join(f"{part.label}: {part.explanation}" for part in self.parts if part.explanation)
        direction = {None: "", True: "Higher is better.", False: "Lower is better."}[self.higher_is_better]
        return f"{self.meaning} {direction}".strip()

    def reworded(self, words: Mapping[str, str]) -> "Term":
        """Return the term for a page that has other words, such as "method" for "group"."""

        def reword(text: str) -> str:
            for old, new in words.items():
                text = re.sub(rf"\b{old}(?=s?\b)", new, text).replace(old.title(), new.title())
            return text

        parts = (self.parts[0].reworded(words), *self.parts[1:]) if self.parts else ()  # A measure keeps its words.
        return replace(self, label=reword(self.label), meaning=reword(self.meaning), parts=parts)


def measure_term(measure: Measure) -> Term:
    low, high = measure.bounds
    span = "" if low is None and high is None else f"Range: {measure.range_text}."
    return Term(
        measure.label,
        f"{measure.meaning or 'A measure that was given with the scores.'} {span}".strip(),
        measure.higher_is_better,
        measure.decimals,
    )


_P_VALUE = "how often chance alone would give so large a difference, from 0 to 1. Under 0.05 is significant."
_ROUNDS = {
    "unit": Term("Unit", "What is scored and ranked as one: a target, or a domain or some chains of it."),
    "group": Term("Group", "A team or program that submitted models."),
    "name": Term("Name", "The group's name."),
    "kind": Term("Kind", "Whether the group is an automatic server or has human help."),
    "number": Term("Model number", "The place that the group gave this model among its models of the unit."),
    "rank": Term("Rank", "The place by the sum of Z, from 1. Equal sums share a rank.", False),
    "units": Term("Units", "The number of units that count in this row."),
    "z": Term(
        "Z-score",
        "How many standard deviations a model is above the mean of its unit's models, once those more than two below "
        "are set aside. It is weighted by the formula, and never below the floor. 0 is average.",
        True,
    ),
    "is_counted": Term("Counts", "Whether this is the model of its group that counts in the result."),
    "place": Term("Place", "The model's place, from 1, among those that count in its unit.", False),
    "sum_z": Term("Sum of Z", "The group's Z-scores added over all units. A missing model adds the floor.", True),
    "mean_z": Term("Mean Z", "The mean of the group's Z-scores, over only the units that it predicted.", True),
    "floor": Term("Floor", "The least Z-score that a model can get. A missing model gets it too."),
    "missing": Term("Missing", "The number of units in which the group has no model that counts."),
    "rank_interval": Term("Rank, 95%", "The ranks that the group has in 95% of the resamples.", decimals=0),
    "resample": Term("Resample", "A random draw of as many units as there are, in which a unit may come up again."),
    "tier": Term(
        "Tier",
        "A run of groups that cannot be told from its first. The next tier starts at the first group whose sum of Z "
        "that leader beats in 95% of the resamples.",
        False,
    ),
    "other": Term("Other", "The one that the row's first is compared with."),
    "measure": Term("Measure", "The measure that the row is about."),
    "difference": Term("Difference", "The mean of the first's score less the other's, on their common units.", None, 3),
    "interval": Term("95% interval", "The range in which the column before it lies, with 95% confidence.", None, 3),
    "p": Term("p", f"By the paired t-test, {_P_VALUE}", is_p_value=True),
    "class": Term("Class", "The unit's class of difficulty, as it was given."),
    "models": Term("Models", "The number of models that count in this row."),
    "mode": Term("Mode", "A peak of the density of a unit's scores. Two modes mean that its models are of two kinds."),
    "lower_mode": Term("Lower mode", "Where a unit's density of scores has two peaks, the score at the lower one."),
    "upper_mode": Term("Upper mode", "The score at the upper peak of the unit's density, or at its only peak."),
    "best_group": Term("Best group", "The group that has the unit's best model, or in a tie the first of them."),
    "best_model": Term("Best model", "The file of the unit's best model."),
    "best_interface_group": Term("Best at the interface", "The group that has the unit's best interface score."),
    "pool": Term("Open to", "Whether all groups could predict the unit, or only servers."),
    "median_first_gdt_ha": Term("Median GDT_HA of first models", "The median among the groups' first models.", True),
    "best_gdt_ha_group": Term("Group with it", "The group that has the unit's best GDT_HA."),
    "best_gdt_ha_number": Term("Its model number", "The number of the model that has the unit's best GDT_HA."),
    "best_gdt_ha_model": Term("Model with it", "The file of the model that has the unit's best GDT_HA."),
    "ranked": Term("Ranked", "Whether the unit counts in the ranking."),
    "template": Term("Template", "The given structure that has the highest GDT_TS against the unit."),
    "template_identity": Term("Template identity (%)", "The share of aligned residues that are the same.", None, 1),
    "template_gdt_ts": Term(
        "Template GDT_TS", "The GDT_TS, from 0 to 100, of the best template's atoms, copied along an alignment."
    ),
    "gain": Term("Gain", "The best model's GDT_TS less the best template's, from -100 to 100.", True),
    "round": Term("Round", "An assessed set of targets, named by its output folder."),
    "subject": Term("What", "The file or unit that was not used."),
    "reason": Term("Why", "The reason that it was not used."),
    "method": Term("Method", "A program that estimates how accurate models are, without the target."),
    "estimated": Term("Estimated", "The number of the target's models that the method has an estimate of."),
}
_MODELS = {
    "model": Term("Model", "A predicted structure, named by its file."),
    "status": Term("Status", "Whether the row could be computed (ok), failed (error), or has no file (missing)."),
    "note": Term("Note", "What bears on the row's values, or why some are empty."),
    "cause": Term("Cause", "Why the model could not be scored."),
    "target": Term("Target", "The experimental structure that models are compared with."),
    "ranges": Term("Chains and residues", "The target's residues that are scored, by their numbers in its file."),
    "trimmed": Term("Trimmed", "Whether all residues stay within 3.5 Å between members. If not, all scores are lower."),
    "kind_of_note": Term(
        "Kind of note", "What bears on some models' scores. A range or three dots stand for what differs."
    ),
    "noted_models": Term("Models with it", "The number of models that have the note."),
    "whose": Term("Whose", "Those whose models have the note, with how many of their models."),
    "dockq_class": Term(
        "DockQ class", "An interface is acceptable from a DockQ of 0.23, medium from 0.49 and high from 0.80."
    ),
    "right_interfaces": Term("Interface right", "The number of complexes with a DockQ of 0.23 or more.", True),
    "dockq_high": Term("High quality", "The number of complexes with a DockQ of 0.80 or more.", True),
    "dockq_medium": Term("Medium quality", "The number of complexes with a DockQ from 0.49 to under 0.80."),
    "dockq_acceptable": Term("Acceptable", "The number of complexes with a DockQ from 0.23 to under 0.49."),
    "dockq_incorrect": Term("Incorrect", "The number of complexes with a DockQ under 0.23.", False),
    "without_dockq": Term("No model", "The number of complexes whose model is missing or has no DockQ."),
    "target_length": Term("Target's residues", "The number of the target's residues that are scored."),
    "matched": Term("Residues", "The number of the target's scored residues that the model has."),
    "chains": Term("Chains", "The target's chains that were scored."),
    "composition": Term("Molecules", "How many copies of each of the target's molecules the model is scored on."),
    "chain_1": Term("Chain 1", "The target's chain on one side of the interface."),
    "chain_2": Term("Chain 2", "The target's chain on the other side of the interface."),
    "model_chain_1": Term("Model's chain 1", "The model's chain that stands for chain 1."),
    "model_chain_2": Term("Model's chain 2", "The model's chain that stands for chain 2."),
    "contacts": Term("Contacts", "The pairs of residues across the target's interface that come within 5 Å."),
    "type": Term("Type", "The kinds of molecule that meet in the interface."),
    "ligand": Term("Ligand", "The target's ligand, by its chain and number."),
    "ligand_name": Term("Name", "The ligand's name in the target's file."),
    "atoms": Term("Atoms", "The number of the ligand's heavy atoms."),
    "model_ligand": Term("Model's ligand", "The model's ligand that stands for the target's."),
    "pb_failed": Term("Failed checks", "The checks of PoseBusters that the pose fails."),
    "models_with_ligand": Term("Models with it", "The number of models that have the ligand."),
    "right_poses": Term("Under 2 Å", "The number of models whose ligand RMSD is under 2 Å."),
    "closest_model": Term("Closest model", "The model with the lowest ligand RMSD."),
    "closest_rmsd": Term("Its RMSD (Å)", "The closest model's ligand RMSD, from 0.", False),
    "closest_lddt_pli": Term("Its lDDT-PLI", "The closest model's share of kept ligand contacts, from 0 to 1.", True),
    "plddt": Term("pLDDT", "The predictor's own estimate of each residue's lDDT, from 0 to 100.", True),
    "cluster": Term("Cluster", "A model with its neighbours. Clusters are numbered from the largest."),
    "medoid": Term("Medoid", "The member of a cluster that is closest to the rest."),
    "share": Term("Share (%)", "The cluster's share of all the models.", decimals=1),
    "residues": Term("Residues", "The number of residues that count."),
}
_BENCHMARKS = {
    "category": Term("Category", "A kind of target, interface or ligand."),
    "predictor": Term("Predictor", "A program or a run of it, named by its folder."),
    "failed": Term("Failed", "The number of units whose prediction is missing or has no value."),
    "clusters": Term("Clusters", "The number of sets of similar units, within which scores are averaged first."),
    "top_ranked": Term("Top-ranked", "The mean over units of the sample that the predictor is most confident of."),
    "oracle": Term("Oracle", "The mean over units of the best sample, which nobody can pick without the target."),
    "all_samples": Term("All samples", "The mean over units of the mean of their samples."),
    "success_interval": Term("95% interval (%)", "Wilson's 95% interval of the success rate before it.", None, 1),
    "oracle_success": Term(
        "Oracle (%)", "The share of units in which any sample reaches that mark, 0 to 100.", True, 1
    ),
    "seed": Term("Seed", "The random seed of the predictor's run."),
    "sample": Term("Sample", "One of the structures that a predictor makes from one seed."),
    "p_adjusted": Term("p", f"By Wilcoxon's signed-rank test with Holm's correction, {_P_VALUE}", is_p_value=True),
    "wins": Term("Wins", "The number of units on which the predictor is better than the other."),
    "losses": Term("Losses", "The number of units on which the predictor is worse than the other."),
    "success_difference": Term("Difference in success (%)", "The predictor's success rate less the other's.", None, 1),
    "success_p_adjusted": Term("p of success", f"For the success rates, {_P_VALUE}", is_p_value=True),
    "confidence": Term("Confidence", "The predictor's own estimate of how good a sample is."),
    "across_units": Term(
        "Across units", "Spearman's correlation of confidence and score over the top-ranked samples, -1 to 1.", True
    ),
    "within_units": Term(
        "Within a unit", "The mean Spearman correlation of confidence and score among a unit's samples, -1 to 1.", True
    ),
    "loss": Term("Loss", "How far the sample that the confidence picks falls short of the best, from 0.", False, 3),
    "random_loss": Term("Loss at random", "How far a sample picked at random falls short of the best.", None, 3),
}
_ENSEMBLES = {
    "ensemble": Term("Ensemble", "Several conformers of one target, which show how much it moves."),
    "members": Term("Members", "The number of conformers in the ensemble."),
    "experiment": Term("Experiment", "Whether the target is from X-ray crystallography or from NMR."),
    "central": Term("Central member", "The member with the highest GDT_TS against the others, counted from 1."),
    "central_file": Term("Central member's file", "The file that has the central member."),
    "self_gdt_mean": Term("selfGDT", "The central member's mean GDT_TS against the others. 100 is a rigid ensemble."),
    "self_gdt_sd": Term("SD of selfGDT", "The standard deviation of the central member's GDT_TS against the others."),
    "min_gdt": Term("minGDT", "The lowest GDT_TS among three members, as a mean over triples. 100 is rigid."),
    "outlier": Term("Outlier", "Whether the mean or SD of selfGDT is three SDs from that of all the ensembles."),
    "chain": Term("Chain", "The chain's name in the target's file."),
    "residue_number": Term("Number", "The residue's number in the target's file."),
    "insertion": Term("Insertion code", "The letter that tells residues of one number apart."),
    "residue": Term("Residue", "The name of the amino acid or nucleotide."),
    "rmsf": Term("Fluctuation (Å)", "The root-mean-square distance of the CA or C3' atom from its mean position."),
    "max_distance": Term("Largest distance (Å)", "The farthest that two members' CA or C3' atoms are apart."),
    "kept": Term("Kept", "Whether the residue stays in the ensemble, or is removed as too floppy."),
    "ptls": Term("pTLS", "The share of atoms that the model of rigid-body motion is fitted to, from 0 to 1."),
    "r_work": Term("R-work", "The misfit to the reflections that refinement used, from 0.", False, 3),
    "r_free": Term("R-free", "The misfit to the reflections that refinement never saw, from 0.", False, 3),
    "start_r_work": Term("Input's R-work", "The R-work of the input, cut to one conformer.", None, 3),
    "start_r_free": Term("Input's R-free", "The R-free of the input, cut to one conformer.", None, 3),
    "bond_rms": Term("Bond RMS (Å)", "The root-mean-square deviation of bond lengths from ideal, from 0.", False, 3),
    "angle_rms": Term("Angle RMS (°)", "The root-mean-square deviation of bond angles from ideal, from 0.", False),
    "bin_low": Term("Scores from", "The lower end of a tenth of the measure's range."),
    "bin_high": Term("Scores up to", "The upper end of a tenth of the measure's range."),
    "sd": Term("Mean SD", "The mean of the models' standard deviations over the members.", None, 4),
    "models_normalised": Term("Models, typical", "The number of models whose ensemble has about average flexibility."),
    "sd_normalised": Term("Mean SD, typical", "The mean SD in the ensembles of about average flexibility.", None, 4),
    "self_gdt_sd_normalised": Term("SD of selfGDT, typical", "The same in the ensembles of about average flexibility."),
    "correlation_of_means": Term("Correlation", "Pearson's correlation of the measure with GDT_TS, from -1 to 1."),
    "sd_slope": Term("Slope of SDs", "The measure's SD for each point of GDT_TS's SD.", None, 4),
    "sd_r_squared": Term("R² of SDs", "How well that slope describes the SDs, from 0 to 1, which is exact."),
    "share_with_larger_sd": Term(
        "Share with larger SD", "The share of models whose SD, on one scale, passes GDT_TS's."
    ),
}
TERMS = _ROUNDS | _MODELS | _BENCHMARKS | _ENSEMBLES
TERMS["best_dockq_class"] = TERMS["dockq_class"]

# Each entry has a column's name and its label, with a place for the measure's, and what it says of the measure.
# The columns of the first list are better or worse as the measure is.
_OF_MEASURES = [
    ("{}_mean", "Mean {}", Term("Mean", "The mean over the units with a value, or over an ensemble's members.")),
    ("median_{}", "Median {}", Term("Median", "The middle value of the unit's models.")),
    ("best_{}", "Best {}", Term("Best", "The best value of any of the unit's models.")),
]
_ABOUT_MEASURES = [
    ("{}_missing", "{} missing", Term("Missing values", "The number of units that the mean before it leaves out.")),
    ("{}_sd", "{} SD", Term("SD", "The standard deviation over the ensemble's members, in the measure's units.")),
    ("{}_low", "{} low", Term("Low", "The value that 2.5% of the ensemble's members give less than.")),
    ("{}_high", "{} high", Term("High", "The value that 2.5% of the ensemble's members give more than.")),
    ("{}_normality", "{} normality", Term("Normality", "From 0 to 1, and near 1 if the SD describes the spread well.")),
]


def measure_terms(measures: Iterable[Measure]) -> dict[str, Term]:
    """Return the terms of these measures' columns: the values, and their means, SDs, Z-scores and the like."""
    terms, derived = {measure.name: measure_term(measure) for measure in measures}, {}
    for name, term in terms.items():
        for column, label, part in _OF_MEASURES + _ABOUT_MEASURES:
            derived[column.format(name)] = Term(
                label.format(term.label),
                higher_is_better=term.higher_is_better if (column, label, part) in _OF_MEASURES else None,
                decimals=term.decimals + (column == "{}_sd"),
                parts=(part, term),
            )
        derived[f"z_{name}"] = Term(f"Z of {term.label}", higher_is_better=True, parts=(TERMS["z"], term))
    return derived | terms


class Glossary:
    """A glossary collects the terms that a page uses, while the page is rendered."""

    def __init__(self) -> None:
        self._terms: dict[Term, None] = {}

    def add(self, terms: Iterable[Term | Measure | str]) -> str:
        """Take terms, measures, or names from `TERMS`. The result is empty, so that a template may print it."""
        for item in terms:
            term = TERMS[item] if isinstance(item, str) else measure_term(item) if isinstance(item, Measure) else item
            self._terms |= dict.fromkeys(term.parts or [term])
        return ""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield each label with its explanation, in the order of the alphabet."""
        entries = {(term.label, term.explanation) for term in self._terms if term.explanation}
        return iter(sorted(entries, key=lambda entry: (entry[0].lower(), entry)))
