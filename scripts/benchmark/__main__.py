"""Run crftag and its peers side by side, and print the results as Markdown tables."""

import argparse
import compileall
import json
from pathlib import Path

import breadth
import extremes
import headline
import interfaces
import scale
from setting import Setting

import crftag

SECTIONS = {
    section.__name__: section
    for section in (
        *(headline.crfsuite, headline.mallet, headline.ner, headline.machines),
        *(scale.first_run, scale.labels, scale.corpora, scale.cores, interfaces.interfaces),
        *(breadth.trainers, breadth.training, breadth.commands, breadth.shapes, breadth.api, extremes.limits),
    )
}


def draw(ratios: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(ratios, key=lambda name: (name.split()[0], "Mallet" not in name, name))
    figure = Figure(figsize=(7, 0.3 * len(names) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = [{"Train": "#2a6fb0", "Tag": "#e08a1e"}.get(name.split()[0], "#3c9a5f") for name in names]
    bars = axes.barh(names, [ratios[name] for name in names], color=colours, log=True)
    axes.bar_label(bars, fmt="{:.0f}x", padding=3)
    axes.set(xlim=(1, 2 * max(ratios.values())), xlabel="Times as fast as the peer in brackets (log scale)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for data and the peers' saved results")
    parser.add_argument(
        "--corpora", type=Path, help="holds conll2000/, conll2002/ and brown/; default: conda-forge's nltk_data"
    )
    parser.add_argument("--mallet", type=Path, help="holds Mallet 2.0.8's dist/; default: conda-forge's mallet")
    parser.add_argument("--spacy", type=Path, help="a Python that has en_core_web_sm; default: from conda-forge")
    parser.add_argument("--full-mallet", action="store_true", help="train Mallet on all of ner-es (20 minutes)")
    parser.add_argument("--repeat", type=int, default=3, help="runs of crftag to take the median of")
    parser.add_argument("--chart", type=Path, help="where to draw the ratios; default: speed.png in the work folder")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    compileall.compile_dir(Path(crftag.__file__).parent, quiet=1)  # As pip does on installing.
    given.work.mkdir(parents=True, exist_ok=True)
    setting = Setting(given.work.resolve(), given.corpora, given.mallet, given.spacy, given.full_mallet, given.repeat)
    saved = given.work / "ratios.json"
    ratios = json.loads(saved.read_text()) if given.sections and saved.exists() else {}
    for name in given.sections or SECTIONS:
        SECTIONS[name](setting, ratios)
        saved.write_text(json.dumps(ratios))
    if ratios:
        draw(ratios, given.chart or given.work / "speed.png")


if __name__ == "__main__":
    main()
