"""From a question and its views to a prompt. Loads no model."""
