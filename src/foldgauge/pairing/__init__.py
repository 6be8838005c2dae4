"""Which residue of a model stands for which residue of a target."""
