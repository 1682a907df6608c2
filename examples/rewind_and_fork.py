"""Go back to an earlier batch, change one thing, and compare the two futures."""

import gradiator as gr

run = gr.Experiment.load("spiral").start()
run.step(400)

run.seek(100)
slower = run.fork(lr=0.0001)
slower.step(300)
run.seek(400)  # the first future is still there

print(f"As it was: {run.evaluate()['loss']:.3f}. Slowed down at batch 100: {slower.evaluate()['loss']:.3f}.")
