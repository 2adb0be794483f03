"""Tuning a VLM: traces, SFT, GRPO and export."""
