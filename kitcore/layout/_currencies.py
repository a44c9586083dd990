"""The currency that an amount or a column names."""

from __future__ import annotations

import re
from functools import lru_cache

# ISO 4217.
CODES = frozenset(
    """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF
    CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HTG HUF
    IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK
    MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR
    SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES
    VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG""".split()
)
_NAMES = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "POUNDS": "GBP", "₹": "INR", "RMB": "CNY"}
_NAMES |= {"US$": "USD", "US DOLLARS": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD"}
_NAMES |= {"DOLLARS": "$"}
# In lower case only the common codes, so that "5 all" is not read as five leks.
CURRENCY = (
    r"(?:[A-Z]{0,2}[$€£¥₹]|(?i:usd|eur|gbp|aud|cad|nzd|chf|jpy|(?:us )?dollars|euros?|pounds)"
    rf"|(?=[A-Z]{{3}})(?:RMB|{'|'.join(sorted(CODES))}))"
)
_MARK = re.compile(rf"(?<![A-Za-z]){CURRENCY}(?![A-Za-z])")


@lru_cache(maxsize=256)  # each row asks about its columns' headings
def currency_in(text: str) -> str | None:
    """The code of the first currency that the text names. A sign that several share, such as `$`, stays a sign."""
    match = _MARK.search(text)
    if match is None:
        return None
    mark = match[0].upper()
    return _NAMES.get(mark, mark)
