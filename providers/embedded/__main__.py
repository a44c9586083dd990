"""`python -m kitcore.providers.embedded [USECASE...]` saves classifiers beside their examples, to ship with them."""

import sys

import numpy as np

from kitcore.registry import chosen, installed

from .lessons import Lessons
from .reader import fitted

for usecase in chosen(sys.argv[1:]) or installed().values():
    for question in usecase.questions:
        lessons = Lessons(question)
        if lessons.shipped_file:
            np.savez_compressed(lessons.shipped_file, key=lessons.digest, **fitted(lessons).classifier.arrays())
            print(lessons.shipped_file)
        else:
            print(f"{question.name}: its examples are not in a file, so it is fitted at each start", file=sys.stderr)
