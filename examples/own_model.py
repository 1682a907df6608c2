"""Watch a model of your own learn. Press Play on the page, and Ctrl-C here when you have seen enough."""

import gradiator as gr
import gradiator_app
from gradiator import nn, optim


class Gated(nn.Module):
    """One layer proposes values, and another decides how much of each gets through."""

    def __init__(self, features, units, classes):
        self.proposal = nn.Linear(features, units)
        self.gate = nn.Linear(features, units)
        self.head = nn.Linear(units, classes)

    def forward(self, x):
        passed = self.proposal(x).tanh() * self.gate(x).sigmoid()
        return self.head(gr.capture("let through", passed))  # no layer returns this, so ask for it to be shown


data = gr.load_dataset("penguins")
model = Gated(data.input_shape[0], 8, data.classes)
run = gr.Run(model, data, optim.Adam(model.parameters(), lr=0.01), batch_size=32)

page = gradiator_app.show(run)
print(f"After {page.run.batch} batches:", page.run.evaluate())
