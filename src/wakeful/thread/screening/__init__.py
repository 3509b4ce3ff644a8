"""A short call with no history, which spares the thread a wake for what plainly can wait.

screen.py    what may be screened, and what becomes of it
sifting.py   an early look at the mail that triage has let wait
question.py  what the model is shown
"""
