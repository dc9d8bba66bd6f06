"""What people say, read without a language model: whose words they are, what will last, and what has changed."""
