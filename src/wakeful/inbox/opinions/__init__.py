"""A model's second opinion on an event, in the light of what is known of the owner.

notes.py           which waiting events get one
background.py      what is shown beside an event
opinion.py         the question, and what its answer comes to
second_opinion.py  the worker's duty that asks it
"""
