"""Add a penalty to the loss, and see it drive weights to zero."""

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F

data = gr.load_dataset("penguins")


def train(strength):
    def objective(model, batch):
        scores = model(batch["inputs"])
        error, size = F.cross_entropy(scores, batch["labels"]), model[0].weight.abs().sum()
        return {"loss": error + strength * size, "size": size, "accuracy": F.accuracy(scores, batch["labels"])}

    gr.manual_seed(0)
    model = nn.Sequential(nn.Linear(data.input_shape[0], 16), nn.Tanh(), nn.Linear(16, data.classes))
    run = gr.Run(model, data, optim.Adam(model.parameters(), lr=0.01), objective=objective)
    run.step(300)
    return run


plain, penalised = train(0.0), train(0.02)
for name, run in {"plain": plain, "penalised": penalised}.items():
    unused = (abs(run.model[0].weight.numpy()) < 0.01).mean()
    print(f"{name}: accuracy {run.evaluate()['accuracy']:.0%}, with {unused:.0%} of the first weights near zero")
