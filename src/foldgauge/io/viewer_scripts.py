"""Scripts for PyMOL and ChimeraX that open a superposed model with its target, coloured by error.

No text of the user's goes into them: they name only the two files beside them, and colour by the B-factor column.
"""

from pathlib import Path

_PYMOL = """\
# The model is coloured by its distance from the target: blue 0, yellow 4, red 8 A or more, white unpaired.
python
import os, pymol
pymol.cmd.load(os.path.join(os.path.dirname(pymol.__script__), "{target}"), "target", state=1)
pymol.cmd.load(os.path.join(os.path.dirname(pymol.__script__), "{model}"), "prediction", state=1)
python end
hide everything, target or prediction
show cartoon, target or prediction
show sticks, (target or prediction) and organic
show spheres, (target or prediction) and inorganic
set cartoon_transparency, 0.5, target
color gray60, target
color white, prediction
spectrum b, blue cyan yellow orange red, prediction and b > -0.5, 0, 8
color green, prediction and (organic or inorganic)
color atomic, (target or prediction) and organic and not elem C
ramp_new scale, none, [0, 2, 4, 6, 8], [blue, cyan, yellow, orange, red]
orient target or prediction
zoom target or prediction, complete=1
"""
# ChimeraX runs a script in the script's folder. The models get high numbers, which an open session is unlikely to use.
_CHIMERAX = """\
# The model is coloured by its distance from the target: blue 0, yellow 4, red 8 A or more, white unpaired.
open {target} id 101 name target
open {model} id 102 name prediction
hide #101,102 atoms
cartoon #101,102
show #101,102 & (ligand | ions) atoms
color #101 gray
transparency #101 50 target c
color #102 white
color byattribute bfactor #102 & @@bfactor>=0 palette 0,blue:2,cyan:4,yellow:6,orange:8,red
color #102 & (ligand | ions) lime
color #101,102 & ligand byhetero
key blue:0 cyan:2 yellow:4 orange:6 red:8
view #101,102
"""


def write_viewer_scripts(target: Path, model: Path) -> None:
    """Write `view.pml` and `view.cxc` beside the two files."""
    for name, script in (("view.pml", _PYMOL), ("view.cxc", _CHIMERAX)):
        model.with_name(name).write_text(script.format(target=target.name, model=model.name), "ascii", newline="\n")
