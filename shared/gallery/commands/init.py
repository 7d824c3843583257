"""`gallery init`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gallery import paths
from gallery.owning import Folder
from gallery.suite import catalogue
from pickers import SetupError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a file already there is kept")


def act(args: Namespace) -> int:
    folder = args.folder.expanduser()
    shipped = [*catalogue.lessons(), *catalogue.guides()]
    sources = [*(lesson.path for lesson in shipped), paths.DOCS / "starter.ipynb"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        missing = [source for source in sources if not (folder / source.name).exists()]
        Folder(folder, "Name another folder.").put({source.name: source for source in missing})
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}. Name another.") from error
    kept = len(sources) - len(missing)
    print(
        f"Copied {len(missing)} notebooks to {folder}" + f", and kept {kept} of yours" * bool(kept)
    )
    print(f'Open them with: jupyter lab "{folder}"')
    return 0
