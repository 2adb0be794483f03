"""Pictures from generative models: diffusers pipelines and Gemini."""
