"""`python -m benchmarks.extraction DATA PART...`. docs/extraction.md has the figures and their method."""

import argparse
import asyncio
import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import kitcore

from . import aligner, contracts, receipts, stock

RECORD = Path(__file__).parents[2] / "results" / "extraction.json"
PARTS = ("aligner", "long_page", "receipts", "stock", "images", "contracts")
# A local model on a small machine takes minutes over a long page.
PATIENT = kitcore.Limits(first_event=3600, idle=600, deadline=3600)
Outcome = dict[str, Any]


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options

    async def measure(self, part: str) -> dict[str, Any]:
        data: Path = self._options.data
        if part == "long_page":
            return await aligner.on_a_long_page(data / "cuad")
        if part == "contracts":
            chosen = contracts.dated(data / "cuad", 20)
            outcomes = await self._each(part, [path for path, _ in chosen], self._contract)
            return contracts.count(chosen, outcomes)
        labelled = receipts.labelled(data / "sroie")
        if part == "aligner":
            return await aligner.on_receipts(labelled)
        if part == "images":
            return await aligner.on_images([receipt for receipt in labelled if receipt.image])
        labelled = [receipt for receipt in labelled if not receipt.image][:100]
        paths = [receipt.path for receipt in labelled]
        return receipts.count(
            labelled, await self._each(part, paths, self._stock if part == "stock" else self._receipt)
        )

    async def _each(
        self, part: str, paths: list[Path], read: Callable[[Path, str], Awaitable[Outcome]]
    ) -> list[Outcome]:
        """Each outcome is kept as it comes, so a run that is stopped goes on where it was."""
        folder: Path = self._options.work / part
        folder.mkdir(parents=True, exist_ok=True)
        kept = {path: folder / f"{path.stem}.json" for path in paths}
        waiting = iter(paths)

        async def work(address: str) -> None:
            for path in waiting:
                if not kept[path].exists():
                    kept[path].write_text(json.dumps(await read(path, address)), encoding="utf-8")

        await asyncio.gather(*map(work, self._options.api_base or [None]))
        return [json.loads(file.read_text(encoding="utf-8")) for file in kept.values()]

    async def _kitcore(self, source: Path | str, address: str, **options: Any) -> Outcome:
        tape = self._options.work / "tape.jsonl"
        model = kitcore.Model(self._options.model, api_base=address, record=tape)
        result = await kitcore.read(source, model=model, limits=PATIENT, **options)
        shown = result.model_dump(mode="json", include={"status", "answer", "error", "usage"})
        return shown | {"doubts": [doubt.code for doubt in result.review]}

    async def _receipt(self, path: Path, address: str) -> Outcome:
        return await self._kitcore(path, address, schema=receipts.Receipt, rulebook=receipts.RULEBOOK)

    async def _contract(self, path: Path, address: str) -> Outcome:
        return await self._kitcore(contracts.excerpt(path), address, schema=contracts.Term)

    async def _stock(self, path: Path, address: str) -> Outcome:
        receipt = await stock.read(path.read_text(encoding="utf-8"), self._options.model, address)
        return {"status": "ok" if receipt else "failed", "answer": receipt and receipt.model_dump(mode="json")}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.extraction")
    parser.add_argument("data", type=Path, help="a folder with sroie/ and cuad/, each with docs/ and gold.jsonl")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--model", default="ollama_chat/smollm3-3b")
    parser.add_argument("--api-base", action="append", help="repeat it to share the work among servers")
    parser.add_argument("--work", type=Path, default=Path("build/extraction"), help="where the replies are kept")
    parser.add_argument("--save", action="store_true", help="put the counts in results/extraction.json")
    options = parser.parse_args()
    for part in options.parts:
        counts = asyncio.run(Run(options).measure(part))
        print(part, json.dumps(counts))
        if options.save:
            record = json.loads(RECORD.read_text(encoding="utf-8")) if RECORD.exists() else {"v": 1}
            record[part] = counts if part in ("aligner", "long_page", "images") else {"model": options.model} | counts
            RECORD.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
