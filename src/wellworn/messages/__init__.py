"""The provider-neutral messages, calls and tools that every other part speaks."""
