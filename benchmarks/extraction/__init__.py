"""`schema=` on public data: receipts (SROIE) and contracts (CUAD). Only counts are recorded."""
