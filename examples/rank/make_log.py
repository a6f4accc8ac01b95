"""Write a made-up log of a sales bot's messages, and the messages of two new bots.

No real person is behind these rows. The true acceptance rates are printed, to compare with `rank`.
"""

import itertools

import numpy as np
import polars as pl

# Each phrase, with what it adds to the log odds that a customer accepts.
OPENINGS = {"Hello.": 0.0, "Thanks for staying with us.": 0.5, "Act now, time is short!": -0.7}
OFFERS = {
    "Upgrade your plan today.": -0.4,
    "Try the premium plan free for a month.": 1.0,
    "Premium costs ten percent less this week.": 0.2,
}
CLOSINGS = {"Cancel whenever you like.": 0.6, "Terms apply.": -0.3, "Shall I set it up?": 0.0}
PARTS = list(itertools.product(OPENINGS.items(), OFFERS.items(), CLOSINGS.items()))
MESSAGES = np.array([" ".join(phrase for phrase, _ in parts) for parts in PARTS])
APPEAL = np.array([sum(effect for _, effect in parts) for parts in PARTS]) - 0.8

random = np.random.default_rng(0)
customer = np.repeat(np.arange(300), 4)
keenness = random.normal(0, 0.7, 300)
sent = random.integers(len(MESSAGES), size=len(customer))
accepted = random.logistic(size=len(customer)) < APPEAL[sent] + keenness[customer]
reply = np.where(accepted, "accept", "reject")
pl.DataFrame({"customer": customer, "message": MESSAGES[sent], "reply": reply}).write_csv("log.csv")

for bot, phrase in {"gentle": "free for a month", "pushy": "Act now"}.items():
    own = np.char.find(MESSAGES, phrase) >= 0
    pl.DataFrame({"message": MESSAGES[own]}).write_csv(f"{bot}.csv")
    print(f"{bot}: {np.mean(1 / (1 + np.exp(-APPEAL[own, None] - keenness))):.2f}")
