"""Object detectors of the transformers library, from the Hugging Face Hub or a folder."""
