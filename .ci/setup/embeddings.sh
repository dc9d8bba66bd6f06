# Downloads the embedding model, so that the referee never scores a run that gave up waiting for it.

uv run python - <<'EOF'
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from wellworn.language.embeddings import embedder

with TemporaryDirectory() as home:
    sys.exit(embedder(Path(home), download="patiently") is None)
EOF
