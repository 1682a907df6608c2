"""The parts of the Predictions tab."""
