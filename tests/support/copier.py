"""A reader that plays a model's part under `schema=`. It tests what code does with a copy, not any model's skill."""

import kitcore


class Copier:
    """`copy` is the reply, or a function of the text that gives it. Text longer than `window` is refused."""

    def __init__(self, copy, name="copier", weak=False, window=None):
        self.copy, self.name, self.weak, self.window, self.texts = copy, name, weak, window, []

    async def fill(self, schema, text):
        if self.window and len(text) > self.window:
            raise kitcore.TooLong("too long")
        self.texts.append(text)
        return self.copy(text) if callable(self.copy) else self.copy


def doubts(result):
    return [(doubt.field, doubt.code) for doubt in result.review]
