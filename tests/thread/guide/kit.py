"""A scripted small model, which answers each kind of narrow question as the test says."""

import json

from wakeful import prompts

SMALL = {"provider": "embedded", "name": ""}
_USUAL = {
    "guide_intents.link": "other",
    "guide_intents.any": "chat",
    "guide_intents.remind": "remind",
    "guide_intents.quiet": "quiet",
    "guide_intents.note": "fact",
    "guide_times.stated": "yes",
    "guide_times.shape": "clock",
    "guide_times.days": "daily",
    "guide_times.night": "none",
    "guide_times.overnight": "clock",
    "guide_times.given": "clock",
    "guide.claim": "talk",
    "guide.storing": {"nothing": 0.0, "note": 0.5, "quiet": 0.5},  # It corrects nothing.
}


def outcomes(question):
    table = prompts.lookup("guide_intents")[question]
    options = prompts.lookup(table["asks"])["options"] if "asks" in table else table["options"]
    return {table.get("leads_to", {}).get(option, option) for option in options}


class Small:
    def __init__(self, world):
        world.configure(model=SMALL, heartbeat={"every": "off"})
        self.answers, self._model = dict(_USUAL), world.model
        world.model.choices.otherwise = self._choose

    def chooses(self, answers):
        """Each answer is an option, a table of odds, or a function of the text to either."""
        self.answers |= answers

    def takes_it_for(self, intent, chance=1.0):
        first = outcomes("any")
        if intent not in first:
            groups = prompts.lookup("guide_intents")
            group = next(name for name in groups if intent in outcomes(name))
            self.answers[f"guide_intents.{group}"], intent = intent, group
        others = dict.fromkeys(first - {intent}, (1 - chance) / (len(first) - 1))
        self.answers["guide_intents.any"] = others | {intent: chance}

    def fills(self, **form):
        self._model.forms.will(json.dumps(form))

    def _choose(self, question):
        for kind, answer in self.answers.items():
            opening = prompts.lookup(kind)["instructions"].partition("{")[0]
            if question.instructions.startswith(opening):
                answer = answer(question.text) if callable(answer) else answer
                words = {to: word for word, to in prompts.lookup(kind).get("leads_to", {}).items()}
                if isinstance(answer, dict):
                    return {words.get(name, name): chance for name, chance in answer.items()}
                return words.get(answer, answer)
        return ""
