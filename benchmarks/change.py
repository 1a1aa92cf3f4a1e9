"""How far one eye's ratio moves between photographs, and what the flag for change then says.

python -m benchmarks.change --data-root data
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks import sets
from benchmarks.sets import rate
from features.disc.bundle import Bundle
from pipeline.screening.change import FLAGS, changes_table
from pipeline.screening.folder import ScreeningFolder
from pipeline.screening.visits import in_time

NOISE_QUANTILE = 0.975  # leaves room below 5% of stable eyes
SIDES = {"OD": "right", "OS": "left"}


def grape(public: sets.Sets) -> pd.DataFrame:
    """Return GRAPE's results with each photograph's camera, and whether its eye's field worsened.

    An eye counts as progressing if any of the workbook's three criteria says so.
    """
    workbook = next((public.data_root / "grape").rglob("*.xlsx"))
    baseline, follow_up = pd.read_excel(workbook, None, header=None, engine="calamine").values()
    progressing = {
        (str(row[0]), SIDES[row[1]]): any(row[7:10]) for row in baseline[2:].to_numpy().tolist()
    }
    results = public.screened("grape", held_out_only=False)
    return results.assign(
        camera=results["name"].map(dict(zip(follow_up[5], follow_up[6], strict=True))),
        progressing=[
            progressing[eye] for eye in zip(results["patient"], results["eye"], strict=True)
        ],
    )


def pairs(results: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Pair each eye's first gradable photograph with each later one whose vessels match it."""
    shots = results[(results["status"] == "ok") & (results["eye"] != "")]
    shots = shots.assign(order=in_time(shots["name"])).sort_values("order")
    first = shots.drop_duplicates(["group", "eye"])
    both = shots.drop(first.index).merge(first, on=["group", "eye"], suffixes=("", "_other"))
    ids = zip(both["id"], both["id_other"], strict=True)
    both = both[[bool(ScreeningFolder(folder).pictures.aligned(*pair)) for pair in ids]]
    return both.assign(difference=(both["vcdr"] - both["vcdr_other"]).abs())


@click.command(help=__doc__)
@sets.data_root
@sets.artifacts
@sets.model
def main(data_root: Path, artifacts: Path, model: str) -> None:
    """Print the noise that the development patients give, and how the bundle's own fares."""
    public, noise = sets.Sets(data_root, artifacts, model), Bundle.open(model).manifest.vcdr_noise
    visits = grape(public)
    stable = pairs(visits[~visits["progressing"]], public.folder("grape-whole"))
    kinds = {
        "HYGD, repeated shots": pairs(
            public.screened("hygd", held_out_only=False), public.folder("hygd-whole")
        ),
        "GRAPE, one camera": stable[stable["camera"] == stable["camera_other"]],
        "GRAPE, two cameras": stable[stable["camera"] != stable["camera_other"]],
    }
    development = pd.concat(kinds.values()).query("not held_out")["difference"]
    click.echo(
        f"Development pairs give {development.quantile(NOISE_QUANTILE):.3f}; in use: {noise}"
    )
    for name, found in kinds.items():
        tested = found[found["held_out"]]
        beyond = rate(tested["difference"] > noise, tested["group"])
        spreads = (
            f"{rows['difference'].quantile(0.95):.3f} ({len(rows)})" for rows in (found, tested)
        )
        click.echo(f"| {name} | {' | '.join(spreads)} | {beyond} |")

    changes = changes_table(visits, noise)
    eyes = changes.drop_duplicates(["patient", "eye"], keep="last")
    eyes = eyes.merge(visits[["patient", "eye", "progressing", "held_out"]].drop_duplicates())
    for name, rows in {"held out": eyes[eyes["held_out"]], "all": eyes}.items():
        for progressing, same in rows.groupby("progressing"):
            flagged, larger = (
                rate(same["change"].isin(flags), same["patient"]) for flags in (FLAGS, FLAGS[:1])
            )
            click.echo(f"| {name}, progressing={progressing} | {flagged} | larger: {larger} |")

    pictures = ScreeningFolder(public.folder("grape-whole")).pictures
    later = changes[changes["change"] != "baseline"]
    strangers = later.assign(baseline_id=np.roll(later["baseline_id"], len(later) // 2))
    for name, rows in {"one eye": later, "two patients": strangers}.items():
        ids = zip(rows["id"], rows["baseline_id"], strict=True)
        aligned = pd.Series([bool(pictures.aligned(*pair)) for pair in ids])
        click.echo(f"Registered, {name}: {rate(aligned, rows['patient'])}")


if __name__ == "__main__":
    main()
