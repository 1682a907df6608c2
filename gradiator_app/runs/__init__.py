"""A person's runs, which outlive the browser tab that shows them."""
