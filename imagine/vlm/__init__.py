"""The models that answer: transformers checkpoints and OpenAI-compatible servers."""
