"""Train a preset and take it elsewhere. The files go into the present folder."""

import gradiator as gr

run = gr.Experiment.load("penguins").start()
run.step(100)

for name in ("penguins.safetensors", "penguins.toml", "history.csv", "train_penguins.py"):
    print("Wrote", *gr.export(run, name))

model = gr.load_model("penguins.safetensors", gr.Experiment.load("penguins.toml").build_model())
print(model)
