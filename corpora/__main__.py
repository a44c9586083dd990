"""`python -m corpora`: write the corpora, or check the files on disk against a rebuild."""

import argparse
import json
import sys
from pathlib import Path

from corpora import DEFAULT_SEED, GOLD, USECASES, build

DATA = Path(__file__).parent / "data"


def differences(folder: Path, files: dict[str, str]) -> list[Path]:
    """The files that are changed, missing or unexpected."""
    found = {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}
    wanted = {name: text.encode() for name, text in files.items()}
    return [folder / name for name in sorted(found | wanted) if found.get(name) != wanted.get(name)]


def write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # File names vary with the seed. Only what the last build listed is removed, since the folder may hold more.
    if (folder / GOLD).exists():
        for line in (folder / GOLD).read_bytes().splitlines():
            (folder / Path(json.loads(line)["file"]).name).unlink(missing_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m corpora", description="Write or verify the synthetic corpora.")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the files differ from a rebuild")
    parser.add_argument("--bank", default="main", help="a folder of corpora/prose, or an absolute path (default: main)")
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="default: %(default)s")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: corpora/data")
    args = parser.parse_args(argv)
    if args.out is None and not args.check and (args.bank, args.seed) != ("main", DEFAULT_SEED):
        parser.error("another bank or seed needs --out, so that the committed corpora are not overwritten")
    try:
        corpora = {usecase: build(usecase, args.bank, args.seed) for usecase in USECASES}
    except ValueError as error:
        parser.error(str(error))

    failed = False
    for usecase, files in corpora.items():
        folder = (args.out or DATA) / usecase
        if not args.check:
            write(folder, files)
            print(f"{usecase}: wrote {len(files) - 1} documents to {folder}")
        elif stale := differences(folder, files):
            failed = True
            print(f"{usecase}: differs from a rebuild in {len(stale)} file(s), first {stale[0]}")
        else:
            print(f"{usecase}: {len(files) - 1} documents match")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
