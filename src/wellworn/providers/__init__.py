"""One codec per provider API: request to conversation, answer to response or stream. No I/O."""
