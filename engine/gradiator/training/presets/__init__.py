"""The experiments that come with Gradiator, as TOML files in this folder. The simplest are listed first."""

CLASSIFIERS = ("spiral", "penguins", "mnist-mlp", "mnist-cnn", "fashion-cnn")
LANGUAGE_MODELS = ("char-gpt", "addition", "shakespeare")
GROUPS = {
    "Classifiers": CLASSIFIERS,
    "Language models": LANGUAGE_MODELS,
    "Fine-tuning and other objectives": ("lora", "distill", "triplet", "autoencoder", "noisy-latents"),
}
PRESETS = tuple(name for group in GROUPS.values() for name in group)
DEFAULT_PRESET = "mnist-cnn"
