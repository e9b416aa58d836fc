"""A table and figures for a paper, written to the working directory.

python examples/paper_figures.py
"""

import seacordon

result = seacordon.evaluate("encircle-6v2", ["learned", "slots"], episodes=64)
print(result.table()[["success", "success_low", "time_s", "time_s_difference"]])

episodes = result.table(episodes=True).query("controller == 'learned'")
slowest = result.replay("learned", int(episodes.episode[episodes.time_s.idxmax()]))
seacordon.save_figure(slowest, "slowest.pdf")
seacordon.save_figure(slowest, "slowest.gif")
