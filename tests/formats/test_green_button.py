"""Green Button XML."""

from datetime import datetime

import pytest

from tests.support.tables import read_all, save


def feed(start, count, qualities=(), doctype=""):
    """Hourly readings, in a zone five hours behind UTC that keeps North America's summer time."""
    first, point = int(datetime.fromisoformat(start).timestamp()), "/Subscription/77/UsagePoint/3"

    def entry(href, content, related=""):
        links = f'<link rel="self" href="{href}"/><link rel="related" href="{related}"/>'
        return f"<entry>{links}<content>{content}</content></entry>"

    def reading(n):
        quality = (
            f"<e:ReadingQuality><e:quality>{qualities[n]}</e:quality></e:ReadingQuality>" if n < len(qualities) else ""
        )
        period = f"<e:timePeriod><e:duration>3600</e:duration><e:start>{first + 3600 * n}</e:start></e:timePeriod>"
        return f"<e:IntervalReading>{quality}{period}<e:value>{200 + n}</e:value></e:IntervalReading>"

    rules = (
        "<e:dstEndRule>B40E2000</e:dstEndRule><e:dstOffset>3600</e:dstOffset><e:dstStartRule>360E2000</e:dstStartRule>"
    )
    entries = [
        entry("/Time/1", f"<e:LocalTimeParameters>{rules}<e:tzOffset>-18000</e:tzOffset></e:LocalTimeParameters>"),
        entry("/ReadingType/9", "<e:ReadingType><e:flowDirection>19</e:flowDirection></e:ReadingType>"),
        entry(f"{point}/MeterReading/1", "<e:MeterReading/>", "/ReadingType/9"),
        entry(
            f"{point}/MeterReading/1/IntervalBlock/1",
            f"<e:IntervalBlock>{''.join(map(reading, range(count)))}</e:IntervalBlock>",
        ),
    ]
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi"'
    return f'<?xml version="1.0"?>{doctype}<feed {spaces}>{"".join(entries)}</feed>'


@pytest.mark.parametrize(
    ("start", "counts"),
    [("2026-03-07T00:00-05:00", [24, 23, 24]), ("2026-10-31T00:00-04:00", [24, 25]), ("2026-07-01T00:00-05:00", [24])],
)
async def test_green_button_days_follow_the_feeds_own_zone(tmp_path, start, counts):
    results = sorted(await read_all(save(tmp_path / "a.xml", feed(start, sum(counts)))), key=lambda result: result.id)
    assert results[0].id == f"77-3/received/{start[:10]}"
    assert [(r.status, r.answer.status, r.record.expected) for r in results] == [("ok", "COMPLETE", n) for n in counts]


@pytest.mark.parametrize(("qualities", "status", "missing"), [((8, 12, 12), "ok", 2), ((16,), "review", 0)])
async def test_green_button_qualities(tmp_path, qualities, status, missing):
    (result,) = await read_all(save(tmp_path / "a.xml", feed("2026-01-05T00:00-05:00", 24, qualities)))
    assert (result.status, result.answer.missing_intervals) == (status, missing)


async def test_green_button_with_entities_or_cut_short_is_refused(tmp_path):
    whole = feed("2026-01-05T00:00-05:00", 24, doctype='<!DOCTYPE feed [<!ENTITY a "1">]>')
    assert "DOCTYPE" in (await read_all(save(tmp_path / "a.xml", whole)))[0].error
    cut = feed("2026-01-05T00:00-05:00", 24)[:-300]
    assert "not whole" in (await read_all(save(tmp_path / "b.xml", cut)))[0].error
