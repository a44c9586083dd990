"""`python -m benchmarks.run`: score a reader on the corpora, beside the free floors and the recorded runs."""

import argparse
import os
import sys
from pathlib import Path

import anyio
from dotenv import find_dotenv, load_dotenv

import corpora
import kitcore

from . import cadence, compare, preflight, published, records, report, tables
from .corpus import ROOT, Corpus, bundled
from .floors import FLOORS
from .records import Part, Run, Settings
from .runner import MODEL_ARMS, REFERENCE_CARD, Wire, answers, corpora_of, make
from .screen import Screen

REPLAYED = ("smollm3", 3)
# The recorded run that stands for a model in the short table.
BESIDE = "embedded-smollm3"


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number of at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__.partition(": ")[2])
    add = parser.add_argument_group("what to run").add_argument
    add("--provider", default="any", metavar="MODEL", help="any (KITCORE_MODEL, else embedded), or a litellm string; "
        "commas make a cascade")  # fmt: skip
    add("--usecase", action="append", default=[], metavar="U", help="a name or a .py file; may be repeated")
    add("--corpus", type=Path, metavar="DIR", help="your own documents, with a gold.jsonl")
    add("--limit", type=_positive, metavar="N", help="records a use case, rounded up to whole files and histories")
    add("--arm", default="reader", choices=[*MODEL_ARMS, *FLOORS], metavar="ARM", help="%(choices)s")
    add("--probe", choices=["unseen", "fresh", "injection", "cadence"])
    add("--details", action="store_true", help="print every arm and figure, with its interval")
    add = parser.add_argument_group("a litellm model").add_argument
    add("--profile", help="default or small")
    add("--api-base", metavar="URL")
    add("--concurrency", type=_positive, metavar="N", help="a run with a tape makes one call at a time")
    add("--max-cost", type=float, metavar="USD")
    add("--skip-preflight", action="store_true")
    add = parser.add_argument_group("records").add_argument
    add("--record", metavar="NAME", help="save the run, and a model's replies in tapes/NAME.jsonl")
    add("--tape", type=Path, metavar="FILE", help="keep the replies here; what it already holds is not asked again")
    add("--results", type=Path, default=records.RESULTS, metavar="DIR", help="where records are kept")
    add = parser.add_argument_group("instead of a run, with no call").add_mutually_exclusive_group().add_argument
    add("--compare", nargs=2, metavar=("A", "B"), help="a paired test of two records")
    add("--rescore", nargs="*", metavar="NAME", help="recompute records, and exit 1 if they or the page differ")
    add("--rebuild", nargs="*", metavar="NAME", help="rewrite the published records and the results page")
    add("--preflight", action="store_true", help="run only the checks that come before a paid run")
    return parser


def _portable(path: Path | None) -> str | None:
    if path is None:
        return None
    path = path.resolve()
    return (path.relative_to(ROOT) if path.is_relative_to(ROOT) else path).as_posix()


def _settings(args: argparse.Namespace) -> Settings:
    named = args.provider if args.provider != "any" else os.environ.get("KITCORE_MODEL", "").strip() or "embedded"
    models = () if args.arm in FLOORS else tuple(name.strip() for name in named.split(","))
    if args.corpus and args.probe in ("unseen", "fresh", "cadence"):
        raise kitcore.ConfigError(f"--probe {args.probe} builds its own documents. Leave out --corpus.")
    settings = Settings(
        arm=args.arm,
        models=models,
        probe=args.probe if args.probe != "cadence" else None,
        usecases=tuple(dict.fromkeys(args.usecase)),
        corpus=_portable(args.corpus),
        limit=args.limit,
    )
    if not settings.remote:
        if args.tape or args.profile or args.api_base or args.arm in ("direct", "stateless"):
            raise kitcore.ConfigError("That needs a litellm model, such as --provider openai/gpt-6-luna.")
        return settings
    tape = args.tape or (args.results / "tapes" / f"{args.record}.jsonl" if args.record else None)
    return settings.model_copy(update={"profile": args.profile, "tape": _portable(tape)})


async def _watched(name: str, settings: Settings, chosen: list[Corpus], wire: Wire, screen: Screen) -> Run:
    total = None if settings.probe == "injection" else sum(len(corpus.gold) for corpus in chosen)
    task = screen.progress.add_task(name, total=total)
    return await make(name, settings, chosen, wire, lambda: screen.progress.advance(task))


async def _preflight(settings: Settings, screen: Screen) -> bool:
    names = settings.usecases or corpora.USECASES
    problems = [problem for name in names for problem in await preflight.problems(bundled(name, settings.bank))]
    for problem in problems:
        screen.say(f"Pre-flight: {problem}")
    if not problems:
        screen.say("Pre-flight passed: the corpus rebuilds, nothing private is sent, no sentence is a near copy of an "
                   "example, and keywords alone do not separate the labels.")  # fmt: skip
    return not problems


async def _beside(
    settings: Settings, chosen: list[Corpus], args: argparse.Namespace, screen: Screen
) -> dict[str, Run | records.Record]:
    """The floors, the recorded runs, and for --details with no model a short replay of a real one."""
    found: dict[str, Run | records.Record] = {}
    for floor in FLOORS if settings.arm == "reader" else ():
        each = settings.model_copy(update={"arm": floor, "models": (), "profile": None, "tape": None})
        found[f"floor: {floor}"] = await make(floor, each, [c for c in chosen if answers(floor, c) and not c.borrowed])
    if settings.corpus or settings.probe:
        return found
    for name, record in records.recorded(args.results).items():
        if record.settings.remote and not (record.settings.probe or record.settings.corpus):
            found[f"{name} (recorded)"] = record
    name, limit = REPLAYED
    whole = found.get(f"{name} (recorded)")
    if args.details and not settings.remote and isinstance(whole, records.Record):
        sample = whole.settings.model_copy(update={"limit": limit, "usecases": settings.usecases})
        try:
            chosen = [corpus for corpus in await corpora_of(sample) if corpus.name in whole.usecases]
            found[f"{name} (replayed)"] = await _watched(f"{name} (replayed)", sample, chosen, Wire(), screen)
        except kitcore.KitError as error:
            screen.say(f"The replay of {name} was left out: {error}")
    return found


def _show(usecases: dict[str, dict[str, Part]], args: argparse.Namespace, screen: Screen) -> None:
    if not args.details and args.probe != "injection":
        screen.table("", tables.overview({usecase: _few(parts) for usecase, parts in usecases.items()}))
        screen.say("Stage times are medians. --details has every floor, recorded run and figure.")
        return
    for usecase, parts in usecases.items():
        screen.table(usecase, tables.by_column("figure", {arm: part.figures for arm, part in parts.items()}))
        screen.table("", tables.bills(parts))


def _few(parts: dict[str, Part]) -> dict[str, Part]:
    """The live run, the best floor and one recorded model."""
    floors = [arm for arm in parts if arm.partition(": ")[2] in FLOORS]
    best = max(floors, key=lambda arm: parts[arm].figures["documents"].share, default="")
    return {arm: parts[arm] for arm in (next(iter(parts)), best, f"{BESIDE} (recorded)") if arm in parts}


async def _run(args: argparse.Namespace, settings: Settings, screen: Screen) -> bool:
    if args.record:
        records.folder_of(args.record, args.results)  # a bad name must fail before anything is paid for
    chosen = await corpora_of(settings)
    if not chosen:
        raise kitcore.ConfigError(f"The arm {settings.arm} answers none of those use cases.")
    if settings.remote and not (settings.corpus or args.skip_preflight or await _preflight(settings, screen)):
        screen.say("No call was made. Mend that, or add --skip-preflight.")
        return False
    label = " > ".join(settings.models) if settings.arm == "reader" else settings.arm
    screen.say(f"Reader: {' > '.join(settings.models) or 'none, since this is a floor'}")
    if settings.tape:
        (ROOT / settings.tape).parent.mkdir(parents=True, exist_ok=True)
    with screen.progress:
        wire = Wire(True, args.api_base, args.concurrency, args.max_cost)
        run = await _watched(args.record or "reading", settings, chosen, wire, screen)
        saved = args.record and records.save(run, args.results)
        others = {} if args.probe == "injection" else await _beside(settings, chosen, args, screen)
    shown = {
        arm: each.record if isinstance(each, Run) else each for arm, each in {f"{label} (live)": run, **others}.items()
    }
    by_usecase = {
        usecase: {arm: record.usecases[usecase] for arm, record in shown.items() if usecase in record.usecases}
        for usecase in run.record.usecases
    }
    _show(by_usecase, args, screen)
    screen.say(
        f'"at card" prices the tokens at ${REFERENCE_CARD["input"]} in and ${REFERENCE_CARD["output"]} out a million.'
    )
    if any(arm.endswith("(recorded)") for arm in shown):
        screen.say("Recorded rows are a real model's, saved earlier.")
    screen.say("To pick another reader, add --provider with a litellm string, or set KITCORE_MODEL (.env is read).")
    if saved:
        screen.say(f"Recorded in {saved}")
    return True


async def _main(args: argparse.Namespace, screen: Screen) -> bool:
    page = args.results.resolve() == records.RESULTS
    if args.compare:
        a, b = (records.load(name, args.results) for name in args.compare)
        screen.say("\n".join(compare.describe(a, b)))
    elif args.rescore is not None:
        agreed = await published.rescore(args.results, args.rescore, screen.say)
        return (report.check(screen.say) if page else True) and agreed
    elif args.rebuild is not None:
        await published.rebuild(args.results, args.rebuild, screen.say)
        if page:
            report.write()
    elif args.preflight:
        return await _preflight(_settings(args), screen)
    elif args.probe == "cadence":
        _settings(args)  # for its checks
        for usecase, schedules in (await cadence.probe()).items():
            screen.table(usecase, tables.by_row("schedule", schedules))
    else:
        return await _run(args, _settings(args), screen)
    return True


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    load_dotenv(find_dotenv(usecwd=True))
    try:
        return 0 if anyio.run(_main, args, Screen()) else 1
    except (kitcore.KitError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
