"""`python -m kitcore.providers.embedded [USECASE...]` saves classifiers beside their examples, to skip fitting."""

import sys

from kitcore.registry import chosen, installed

from . import fitted_file, seen
from .fit import fit

for usecase in chosen(sys.argv[1:]) or installed().values():
    for question in usecase.questions:
        if saved := fitted_file(question):
            known = {seen(question, example): example.label for example in question.labelled}
            fit(list(known), list(known.values())).save(*saved)
            print(saved[0])
        else:
            print(f"{question.name}: its examples are not in a file, so it is fitted at each start", file=sys.stderr)
