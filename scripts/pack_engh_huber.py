"""Write the Engh and Huber bond lengths and angles, and lDDT's clash limits, from Debian's `openstructure` package."""

from pathlib import Path

SOURCE = Path("/usr/share/openstructure/stereo_chemical_props.txt")
DATA = Path(__file__).parents[1] / "src/foldgauge/data"

if __name__ == "__main__":
    rows = [fields for line in SOURCE.read_text().splitlines() if "-" in "".join((fields := line.split())[:1])]
    geometry = sorted((row[1], row[0], float(row[2]), float(row[3])) for row in rows if len(row) == 4)
    limits = [(row[0], round(float(row[1]) - float(row[2]), 2)) for row in rows if len(row) == 3]
    for name, table in (("engh_huber.tsv", geometry), ("clash_limits.tsv", limits)):
        (DATA / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in table))
